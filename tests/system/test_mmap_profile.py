"""The mmap profile has each call once, under its kind."""
# schedule: sleeps
import collections

import harness

PAGE = 4096


class Mmap(harness.Case):
    def test_bytes_and_calls(self):
        # Only with every block recorded does a burst wait for a starved watcher, rather than lose some stacks.
        run = self.watch(harness.program("map_calls"), options=["--profile", "mmap", "--alloc-sample", "all"])
        self.assertEqual(run.status, 0, run.stderr)

        def totals(name):
            found = collections.Counter()
            for frames, weight in harness.read_folded(run.output / f"profile/{name}.folded"):
                found[frames[0], frames[-1]] += weight
            return found

        expected = {("[mmap]", "map_anonymous"): (400 * PAGE, 200), ("[mmap]", "map_file"): (PAGE, 1),
                    ("[mprotect]", "protect"): (PAGE, 1), ("[mremap]", "enlarge"): (5 * PAGE, 1),
                    ("[brk]", "move_break"): (3 * PAGE, 1)}
        sizes, calls = totals("mmap"), totals("mmap-count")
        self.assertEqual({place: (sizes[place], calls[place]) for place in calls}, expected)

    def test_capture(self):
        script = "import mmap, time\nwhile True: mmap.mmap(-1, 4096).close(); time.sleep(0.005)"
        run = self.start("/usr/bin/python3", "-c", script)
        harness.poll(lambda: list(run.output.glob("recordings/*.swr")), "a recording")
        capture = self.selfwatch("capture", run.process.pid, "mmap", "--duration", "300ms")
        self.assertEqual(capture.status, 0, capture.stderr)
        self.assertEqual(run.wait_for_incident("manual").share("[mmap]"), 1)
