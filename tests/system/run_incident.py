"""Runs one script of tests/incidents/ on default settings, and judges the reports.

usage: run_incident.py SCRIPT

A script runs a real program under $WRAP and states what must hold in "# EXPECT" lines:
  KIND under F        half or more of stacks.folded passes through function F
  KIND not-under F    a tenth or less does
  KIND blames F       report.json blames F
  KIND culprits N     report.json has N culprits
  KIND mentions W...  report.txt holds each word
  KIND headline W...  its first line does
  KIND omits W...     report.txt holds none of the words
  KIND file NAME      the incident has this file, not empty
  KIND is PATH VALUE  the member of report.json at a dotted path has this value, as Python prints it
  KIND count N        there are exactly N incidents of the kind
  no KIND...          no such incident
  no incident         none of any kind, but for a pause while the machine was overloaded
  no problem          the same, but for incidents whose severity is "notice"
  recordings N        at least N processes were recorded (default 1)
  status N            the script's exit status (default 0)
KIND may list alternatives, as in stall,deadlock. A script sets further options through SELFWATCH_ variables.
"""
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
import machine_load

DEFAULTS = (["status", "0"], ["recordings", "1"])


def expectations(script):
    stated = [line.split()[2:] for line in script.read_text().splitlines() if line.startswith("# EXPECT ")]
    if not stated:
        sys.exit(f"{script} expects nothing")
    return stated + [default for default in DEFAULTS if all(default[0] != words[0] for words in stated)]


def member(value, path):
    for key in path.split("."):
        if not isinstance(value, dict) or key not in value:
            return None
        value = value[key]
    return str(value)


def holds(incident, claim):
    match claim:
        case ["under", function]:
            return incident.share(function) >= 0.5
        case ["not-under", function]:
            return incident.share(function) <= 0.1
        case ["blames", function]:
            return (incident.report.get("blame") or {}).get("function") == function
        case ["culprits", count]:
            return len(incident.report.get("culprits", [])) == int(count)
        case ["mentions", *words]:
            return all(word in incident.text for word in words)
        case ["headline", *words]:
            return all(word in incident.text.split("\n")[0] for word in words)
        case ["omits", *words]:
            return not any(word in incident.text for word in words)
        case ["is", path, *words]:
            return member(incident.report, path) == " ".join(words)
        case ["file", name]:
            return (incident.path / name).exists() and (incident.path / name).stat().st_size > 0
    sys.exit(f"unknown expectation: {' '.join(claim)}")


def met(words, output, status):
    kinds = [folder.name.split("-", 1)[1] for folder in output.glob("incidents/*-*")]
    complete = harness.incidents(output)
    match words:
        case ["status", code]:
            return status == int(code)
        case ["recordings", count]:
            return len(list(output.glob("recordings/*.swr"))) >= int(count)
        case ["no", "incident"]:
            return len(complete) == len(kinds) and not harness.alarms(output)
        case ["no", "problem"]:
            return len(complete) == len(kinds) and all(alarm.report.get("severity") == "notice"
                                                       for alarm in harness.alarms(output))
        case ["no", *banned]:
            return set(kinds).isdisjoint(banned)
        case [wanted, "count", count]:
            return sum(kind in wanted.split(",") for kind in kinds) == int(count)
    return any(holds(incident, words[1:]) for incident in complete if incident.kind in words[0].split(","))


def main(script):
    expected = expectations(script)
    machine_load.start()
    with tempfile.TemporaryDirectory(prefix="selfwatch-test-", ignore_cleanup_errors=True) as scratch:
        output, tool = Path(scratch, "out"), Path(scratch, "selfwatch")
        tool.symlink_to(harness.SELFWATCH)  # $WRAP is split at spaces, which the build's path may hold
        environment = harness.environment({"WRAP": f"{tool} -o {output} --"})
        status = subprocess.run(["bash", script], env=environment, stdin=subprocess.DEVNULL).returncode
        unmet = [" ".join(words) for words in expected if not met(words, output, status)]
        print(*harness.incidents(output), f"status {status}", sep="\n")
    for claim in unmet:
        print("FAILED: expected", claim)
    return bool(unmet)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()) if len(sys.argv) == 2 else __doc__)
