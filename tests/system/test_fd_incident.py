"""Leaked descriptors get the stack that opened them and their target, and never another's."""
# schedule: sleeps
import harness

QUICK = ["--interval", "50ms", "--fd-for", "500ms", "--fd-growth", "40"]
GROWTH = harness.program("descriptor_growth")


class Descriptors(harness.Case):
    def test_blames_the_leak_beside_a_pool_that_turns_over_and_sees_it_stop(self):
        self.ordinary_user = True
        incident = self.start(GROWTH, "leak", options=QUICK).wait_for_incident("fd")
        self.assert_blames(incident, "load_template", "descriptor_growth.c", "leaks")
        self.assertGreater(incident.share("load_template"), 0.8, incident)
        self.assertIn(r"/odd\n\x1bname", incident.first_lines)
        harness.poll(lambda: incident.report["status"] == "levelled-off", "the growth to stop")

    def test_every_way_to_open_has_its_stack_and_target(self):
        run = self.start(GROWTH, "forms", options=["--interval", "50ms"])
        incident = run.wait_for_incident("fd")
        port = int(run.stdout)
        targets = dict(open="/dev/null", fopen="/dev/zero", opendir="/dev", popen="pipe", tmpfile="(deleted)",
                       mkstemp="/spool-", connect=f"TCP to 127.0.0.1:{port}", socketpair="Unix socket",
                       accept=f"TCP from 127.0.0.1 on port {port}, closed by the peer", pipe="pipe", pipe2="pipe",
                       dup=f"TCP listening on 127.0.0.1:{port}", dup2="pipe", fcntl="pipe", eventfd="eventfd",
                       timerfd="timerfd", signalfd="signalfd", epoll="eventpoll", inotify="inotify",
                       memfd="memfd:frame", rights="pipe")
        rows = harness.read_folded(incident.path / "stacks.folded")
        counts = {form: sum(count for frames, count in rows if f"by_{form}" in frames) for form in targets}
        self.assertEqual(counts, {form: 6 if form in ("pipe", "pipe2", "socketpair") else 3 for form in targets})
        shown = {frame["function"][3:]: culprit["groups"][0]["target"] for culprit in incident.report["culprits"]
                 for frame in culprit["stack"] if frame["function"].startswith("by_")}
        self.assertGreater(len(shown), 15)
        for form, target in shown.items():
            self.assertIn(targets[form], target, form)

    def test_a_reused_number_loses_its_stack(self):
        incident = self.start(GROWTH, "reuse", options=["--interval", "50ms"]).wait_for_incident("fd")
        self.assertEqual(incident.share("[no stack]"), 1, incident)
        self.assertIsNone(incident.blame["function"])
        self.assertIn("no known stack", incident.first_lines)
        self.assertEqual(incident.report["status"], "ongoing")

    def test_bursts_and_a_pool_are_no_leak(self):
        self.assert_healthy(self.watch(GROWTH, "bursts", options=QUICK))
