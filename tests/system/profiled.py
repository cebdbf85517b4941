"""A test case whose programs run with every sampler on."""
import subprocess

import harness
from run_harmless import WAYS


class Case(harness.Case):
    def start(self, *command, options=(), **popen):
        return super().start(*command, options=[*WAYS["profiled"], *options], **popen)

    def build(self, *command):
        """Runs a compiler, unwatched, and returns the program that it made."""
        made = self.scratch / "made"
        subprocess.run([*command, "-o", made], check=True)
        return made

    def assert_sampled(self, run, *functions, event="cpu"):
        """Each text is part of some frame of the run's profile."""
        frames = sampled(run, event)
        for function in functions:
            self.assertTrue(any(function in frame for frame in frames),
                            f"no {function} in {sorted(frames)[:40]}\n{run.stderr}")

    def assert_result(self, run, stdout, status=0):
        """The program gave this result, and wrote nothing to standard error."""
        foreign = [line for line in run.stderr.splitlines() if not line.startswith("selfwatch:")]
        self.assertEqual((run.status, run.stdout, foreign), (status, stdout, []), run.stderr)


def sampled(run, event="cpu"):
    """Every frame of a whole-run profile."""
    path = run.output / f"profile/{event}.folded"
    return {frame for frames, _ in harness.read_folded(path) for frame in frames} if path.exists() else set()
