"""Runs modules of CPython's own tests bare and watched with every sampler on, and compares each case's result.

usage: compare_cpython.py [MODULE...]
"""
import concurrent.futures
import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import harness
from run_harmless import WAYS

MODULES = ("test_signal", "test_subprocess", "test_threading", "test_threadsignals", "test_fork1", "test_os",
           "test_posix", "test_select", "test_mmap", "test_fcntl", "test_resource")
LIMIT_S = 600
AT_ONCE = 4  # they mostly sleep


def outcome(case):
    """A word for how a case ended, and the text that explains it."""
    for word in ("failure", "error", "skipped"):
        if (found := case.find(word)) is not None:
            return word, found.text or ""
    return "passed", ""


def outcomes(module, watched):
    with tempfile.TemporaryDirectory(prefix="selfwatch-test-", ignore_cleanup_errors=True) as scratch:
        Path(scratch).chmod(0o777)  # some cases change their user
        output, results = Path(scratch, "out"), Path(scratch, "results.xml")
        wrapper = [harness.SELFWATCH, "-o", output, *WAYS["profiled"], "--"] if watched else []
        run = harness.Run([*wrapper, sys.executable, "-m", "test", "--junit-xml", results, module], output,
                          env={"TMPDIR": scratch}, stdin=subprocess.DEVNULL)
        with contextlib.suppress(subprocess.TimeoutExpired):
            run.wait(LIMIT_S)
        found = {module: (f"status {run.status}", run.stdout[-500:] + run.stderr[-500:])}
        run.kill()
        cases = list(ElementTree.parse(results).iter("testcase")) if results.exists() else []
        if not cases or (watched and not any(output.glob("recordings/*.swr"))):
            raise AssertionError(f"{module} ran no case, or was not watched: {found}")
        return found | {case.get("name"): outcome(case) for case in cases}


def compare(module):
    """The number of cases, and a text for each whose results differ."""
    bare, watched = outcomes(module, False), outcomes(module, True)
    pairs = ((name, *(side.get(name, ("absent", "")) for side in (bare, watched))) for name in bare | watched)
    return len(bare) - 1, [f"{name}: bare {one[0]}, watched {other[0]}\n{other[1] or one[1]}"
                           for name, one, other in pairs if one[0] != other[0]]


def main(modules):
    differ = False
    with concurrent.futures.ThreadPoolExecutor(AT_ONCE) as pool:
        comparisons = {pool.submit(compare, module): module for module in modules}
        for done in concurrent.futures.as_completed(comparisons):
            count, differences = done.result()
            print(f"{comparisons[done]}: {count} cases, {len(differences)} differences", *differences, sep="\n",
                  flush=True)
            differ |= bool(differences)
    return differ


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or MODULES))
