"""The unit in docs/install.md is valid, and its filter of system calls spares the agent."""
# schedule: sleeps
import re
import shutil
import unittest

import harness
from installed import output_of

UNIT = re.search(r"```ini\n(\[Unit\].*?)```", (harness.SOURCE / "docs/install.md").read_text(), re.S)[1]


def system_calls(words):
    """With each @group spelled out."""
    groups = [word for word in words if word.startswith("@")]
    if not groups:
        return set(words)
    members = re.findall(r"^ +([@\w-]+)$", output_of("systemd-analyze", "syscall-filter", *groups), re.M)
    return set(words) | system_calls(members)


@unittest.skipUnless(shutil.which("systemd-analyze"), "systemd is not installed")
class Unit(harness.Case):
    def test_systemd_accepts_it(self):
        (self.scratch / "myapp.service").write_text(UNIT.replace("/usr/bin/selfwatch", f'"{harness.SELFWATCH}"'))
        run = self.spawn("systemd-analyze", "verify", "./myapp.service")
        self.assertEqual(run.wait(), 0, run.stderr)
        self.assertNotIn("myapp.service", run.stderr)

    def test_its_filter_allows_the_calls_of_the_agent(self):
        allowed = system_calls(re.search(r"^SystemCallFilter=(.*)", UNIT, re.M)[1].split())
        made = set(re.findall(r"SYS_(\w+)", (harness.SOURCE / "agent/core/base/sandbox.c").read_text()))
        self.assertIn("futex", made)
        self.assertEqual(made - allowed, set())
