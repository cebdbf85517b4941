"""Memory that does not come through malloc is counted once, and resident memory adds up."""
# schedule: sleeps
# side: agent
import harness

MIB = 1 << 20
MAPS, FORMS = harness.program("maps_memory"), harness.program("new_forms")
ALLOCATORS = ("", "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2")
EXACT = ["--profile", "heap", "--alloc-sample", "all"]
QUICK = ["--interval", "100ms", "--leak-for", "500ms", "--leak-gap", "500ms", "--leak-growth", "8MiB"]
KNOWN = dict(partly_unmapped=5, partly_replaced=4, replaces=2, reserves=0, commits=3, barely_touches=1, outgrown=0,
             remaps=7, moves_break=6, churns=0, keeps_amid_churn=2, mallocs=16)


def held(run, functions):
    """MiB under each function at exit."""
    rows = harness.read_folded(run.output / "profile/heap.folded")
    return {name: round(sum(weight for frames, weight in rows if name in frames) / MIB, 1) for name in functions}


class Mappings(harness.Case):
    def test_each_stack_holds_what_it_uses_under_any_allocator(self):
        for allocator in ALLOCATORS:
            with self.subTest(allocator):
                run = self.watch(MAPS, "known", options=EXACT, env={"LD_PRELOAD": allocator})
                self.assertEqual((run.status, held(run, KNOWN)), (0, KNOWN), run.stderr)
                self.assertAlmostEqual(run.summary["totals"]["peak_mapped_bytes"] / MIB, 30, delta=0.2)

    def test_they_are_weighed_under_a_filter_that_kills_for_mincore(self):
        output = self.scratch / "out"
        run = self.spawn(harness.program("forbids_mincore"), harness.SELFWATCH, "-o", output, *EXACT, MAPS, "known")
        run.output = output
        self.assertEqual((run.wait(), held(run, KNOWN)), (0, KNOWN), run.stderr)

    def test_a_child_of_fork_keeps_them(self):
        run = self.watch(MAPS, "known", "fork", options=[*EXACT, "--interval", "100ms"])
        self.assertEqual([round(process["totals"]["peak_mapped_bytes"] / MIB) for process in run.summary["processes"]],
                         [30, 30])


class Resident(harness.Case):
    def test_a_slowly_touched_mapping_is_blamed_and_the_parts_add_up(self):
        incident = self.start(MAPS, "table", options=[*QUICK, "--leak-limit", "1GiB"]).wait_for_incident("leak")
        self.assert_blames(incident, "maps_table", "maps_memory.c", "table")
        self.assertIn("anonymous mmap, not malloc", incident.first_lines)
        self.assertEqual(incident.report["trigger"]["counter"], "mapped_bytes")
        self.assertRegex(incident.first_lines, r"gained +[0-9.]+ MiB with no more blocks than before")
        resident = incident.report["resident"]
        parts = {name: part["bytes"] / MIB for name, part in resident["parts"].items()}
        self.assertEqual(resident["growing"], "mappings", incident)
        self.assertAlmostEqual(sum(parts.values()), resident["bytes"] / MIB)
        for name, size in dict(live_heap=16, allocator_kept=12, thread_stacks=4, unexplained=0).items():
            self.assertAlmostEqual(parts[name], size, delta=2, msg=incident)
        rate = resident["gained_bytes"] / incident.report["heap"]["seconds"]
        self.assertAlmostEqual(resident["seconds_left"] * rate / (1024 * MIB - resident["bytes"]), 1, delta=0.1)

    def test_growth_by_raw_system_calls_blames_nobody(self):
        incident = self.start(MAPS, "raw", options=[*QUICK, "--leak-limit", "60MiB"]).wait_for_incident("leak")
        self.assertEqual(incident.report["resident"]["growing"], "unexplained", incident)
        self.assertIn("the growth is in unexplained memory", incident.first_lines)
        self.assertNotIn("mallocs", incident.first_lines)


class Forms(harness.Case):
    def test_every_form_counts_once(self):
        for allocator in ALLOCATORS:
            for bind_now in "", "1":
                with self.subTest(allocator=allocator, bind_now=bind_now):
                    env = {"LD_PRELOAD": allocator, "LD_BIND_NOW": bind_now}
                    none, many = (self.watch(FORMS, rounds, options=EXACT, env=env) for rounds in (0, 100))
                    has_mallocx = "jemalloc" in allocator
                    self.assertEqual(int(many.stdout), 12 + 3 * has_mallocx)
                    self.assertEqual(many.summary["totals"]["alloc_calls"] - none.summary["totals"]["alloc_calls"],
                                     100 * int(many.stdout))
                    expected = dict(frees_all=0, keeps_one_of_each=8 + has_mallocx)
                    self.assertEqual(held(many, expected), expected)

    def test_a_failure_ends_as_it_does_unwatched(self):
        for allocator in ALLOCATORS:
            with self.subTest(allocator):
                env = {"LD_PRELOAD": allocator}
                self.assertEqual(self.watch(FORMS, 0, "fail", env=env).status,
                                 self.spawn(FORMS, 0, "fail", env=env).wait())
