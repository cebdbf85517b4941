"""What the tool itself says of its commands, flags and settings, to hold the generated files against."""
import functools
import re
import subprocess

import harness

GENERATED = harness.BUILD / "packaging"


@functools.cache
def printed(*arguments):
    return subprocess.run([harness.SELFWATCH, *arguments], env=harness.environment(), check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def listed(heading):
    """The names in one list of `selfwatch --help`."""
    rows = printed("--help").split(f"\n{heading}:\n")[1].split("\n\n")[0]
    return re.findall(r"^  ([a-z_]+) ", rows, re.M)


def flags(command):
    """The long flags in a command's help, without patterns such as --KIND-capture."""
    return set(re.findall(r"^  (?:-\w, )?(--[a-z-]+) ", printed(command, "--help"), re.M))


def settings():
    """(section, key, whether it follows [watch]) for each line of `selfwatch config`."""
    rows, section = [], None
    for heading, inherited, key in re.findall(r"^\[(\w+)\]$|^(# )?(\w+) =", printed("config", "-c", "/dev/null"), re.M):
        if heading:
            section = heading
        else:
            rows.append((section, key, bool(inherited)))
    return rows


def rule_keys():
    return re.findall(r"^  --rule-NAME-(\w+) ", printed("--help"), re.M)


def spellings(section, key):
    """A setting's variable and flag."""
    name = key if section == "watch" else f"{section}_{key}"
    return f"SELFWATCH_{name.upper()}", "--" + name.replace("_", "-")
