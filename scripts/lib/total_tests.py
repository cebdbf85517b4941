"""Totals the cases in CTest's JUnit files, as "N passed, N failed, N skipped".

usage: total_tests.py [--failed N] FILE...    (--failed adds failures from elsewhere)
"""
import argparse
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def cases(output: str) -> Counter[str]:
    """Reads the summary of unittest, of cmocka or of a runner. A test that has none is one case."""
    if found := re.findall(r"^Ran (\d+) tests? in .*\n\n(.*)", output, re.M):
        ran, verdict = found[-1]
        stated = Counter({word: int(count) for word, count in re.findall(r"(\w+)=(\d+)", verdict)})
        failed, skipped = stated["failures"] + stated["errors"], stated["skipped"]
        return Counter(passed=max(int(ran) - failed - skipped, 0), failed=failed, skipped=skipped)
    if found := re.findall(r"^\[ +(PASSED|FAILED|SKIPPED) +\] (?:\w+: )?(\d+) test", output, re.M):
        return sum((Counter({word.lower(): int(count)}) for word, count in found), Counter())
    if found := re.findall(r"^(\d+) passed, (\d+) failed$", output, re.M):
        return Counter(passed=int(found[-1][0]), failed=int(found[-1][1]))
    return Counter()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--failed", type=int, default=0)
    parser.add_argument("files", nargs="*", type=Path)
    given = parser.parse_args()
    total = Counter(failed=given.failed)
    for path in filter(Path.exists, given.files):
        for test in ElementTree.parse(path).iter("testcase"):
            counted = cases(test.findtext("system-out", ""))
            if test.get("status") == "run":
                total += counted or Counter(passed=1)
            else:
                total += counted | Counter(failed=1)
    print(", ".join(f"{total[word]} {word}" for word in ("passed", "failed", "skipped")))


if __name__ == "__main__":
    main()
