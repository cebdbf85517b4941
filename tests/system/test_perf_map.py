"""Generated code is named from the runtime's perf map."""
import os
from pathlib import Path

import harness


def share(run, *texts):
    """Of the stacks that hold every text."""
    rows = harness.read_folded(run.output / "profile/cpu.folded")
    return sum(w for frames, w in rows if all(t in ";".join(frames) for t in texts)) / sum(w for _, w in rows)


class PerfMap(harness.Case):
    def node(self, *arguments):
        return self.profile("node", "--perf-basic-prof", harness.SOURCE / "tests/programs/runtimes/hot.js", *arguments)

    def profile(self, *command):
        run = self.watch(*command, options=["--profile", "cpu"])
        self.assertEqual(run.status, 0, run.stderr)
        self.map = Path(f"/tmp/perf-{int(run.stdout)}.map")
        self.addCleanup(self.map.unlink, missing_ok=True)
        return run

    @harness.slow
    def test_names_are_found_and_kept(self):
        run = self.node()
        named = share(run, "hotLoop", "node::Start")
        self.assertGreater(named, 0.3)
        self.map.unlink()
        self.selfwatch("report", run.output)
        self.assertEqual(share(run, "hotLoop", "node::Start"), named)

    @harness.slow
    def test_an_address_with_two_names_gets_neither(self):
        run = self.node("reuse")
        self.assertEqual((share(run, "hotLoop"), share(run, "usurper")), (0, 0))
        self.assertGreater(share(run, "[generated]"), 0.3)

    def test_a_map_of_another_time_or_user_is_not_used(self):
        run = self.profile(harness.program("generates_code"))
        self.assertGreater(share(run, "hotLoop"), 0.5)
        written = self.map.stat().st_mtime

        def named_by_rebuild(age=0):
            for kept in run.output.glob("recordings/*.map"):
                kept.unlink()
            os.utime(self.map, (written - age, written - age))
            self.selfwatch("report", run.output)
            return share(run, "hotLoop") > 0

        self.assertEqual([named_by_rebuild(age) for age in (0, 3600, -3600)], [True, False, False])
        if os.geteuid() == 0:
            os.chown(self.map, 1, 1)
            self.assertFalse(named_by_rebuild())
