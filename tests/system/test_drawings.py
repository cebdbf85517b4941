"""The drawings, as a user meets them in a browser."""
# suite: slow
import itertools
import json
import random
import re
import subprocess
from xml.etree import ElementTree

import harness
from browser import BrowserCase
from test_differential import QUICK

HOSTILE = r']]></metadata><script>window.injected=1</script>"&\x1b[31m\n\xff'
BOXES = """[...document.querySelectorAll("g:has(> title):has(> rect)")].map((group) => ({
    title: group.querySelector("title").textContent, classes: [...group.classList],
    textWidth: Math.max(0, ...[...group.querySelectorAll("text")].map((text) => text.getBBox().width)),
    ...group.querySelector("rect").getBoundingClientRect().toJSON()}))"""


class Drawings(BrowserCase):
    def tearDown(self):
        super().tearDown()
        self.assertIsNone(self.browser.evaluate("window.injected"))

    def show(self, what):
        path = self.scratch / f"{what}.svg"
        path.write_bytes(subprocess.check_output([harness.program("draws"), what]))
        self.browser.open(path)
        return path

    def boxes(self, name=None):
        return [box for box in self.browser.evaluate(BOXES) if name is None or box["title"].startswith(f"{name} (")]

    def search(self, query):
        self.browser.press("Escape")
        self.browser.press("/")
        self.browser.type(query)
        return self.browser.text(".matched")

    def test_flame_reads_the_same_without_its_script(self):
        drawn = [title.text for title in ElementTree.parse(self.show("flame")).iterfind(".//{*}title")]
        boxes = self.boxes()
        self.assertEqual([title.split(" (")[0] for title in drawn], [box["title"].split(" (")[0] for box in boxes])
        self.assertIn("serve (550 ms, 55.0%)", drawn)
        self.assertIn(f"{HOSTILE} (200 ms, 20.0%)", [box["title"] for box in boxes])
        self.assertEqual([box for box in boxes if box["textWidth"] > box["width"]], [])
        for name, origin in ("main", "program"), ("write", "library"), ("vfs_write", "kernel"):
            self.assertIn(f"from-{origin}", self.boxes(name)[0]["classes"])

    def test_flame_hover_and_zoom(self):
        self.show("flame")
        whole = self.boxes("all")[0]["width"]
        self.assertAlmostEqual(self.boxes("parse")[0]["width"], whole / 4, delta=1)
        self.browser.hover(self.boxes("parse")[0])
        self.assertEqual(self.browser.text(".details"), "parse: 250 ms, 25.0% (self 150 ms, 15.0%)")

        self.browser.click(self.boxes("parse")[0])
        self.assertAlmostEqual(self.boxes("parse")[0]["width"], whole, delta=1)
        self.assertAlmostEqual(self.boxes("operator[]")[0]["width"], whole * 0.4, delta=1)
        self.assertEqual(self.boxes("render"), [])

        self.browser.click(self.browser.evaluate("document.querySelector('.reset').getBoundingClientRect().toJSON()"))
        self.assertAlmostEqual(self.boxes("render")[0]["width"], whole * 0.3, delta=1)

    def test_flame_search(self):
        self.show("flame")
        self.assertEqual(self.search("PARSE"), "Matched 250 ms, 25.0%")  # recursion counts once
        self.assertEqual(len([box for box in self.boxes() if "match" in box["classes"]]), 2)
        self.assertEqual(self.search("^(eval|render)$"), "Matched 400 ms, 40.0%")
        self.assertEqual(self.search("operator["), "Matched 100 ms, 10.0%")
        self.assertEqual(self.search("too_narrow"), "Matched 100 µs, <0.1%")

    def toggle(self, option):
        self.browser.click(self.browser.box(f"[data-option={option}]"))

    def cursor_after(self, *keys):
        self.browser.press(*keys)
        return self.browser.text(".cursor title").split(" (")[0]

    def assert_still_drawing_agrees(self, path):
        def look(title, classes):
            return title.split(" (")[0], re.findall(r"[-+.\d]+(?:%| points)", title), set(classes)

        still = [look(group.findtext("{*}title"), group.get("class").split())
                 for group in ElementTree.parse(path).iterfind(".//{*}g[{*}title]")]
        live = [look(box["title"], box["classes"]) for box in self.boxes()]
        self.assertEqual([each for each in still if HOSTILE not in each[0]], [each for each in live if HOSTILE not in each[0]])
        self.assertEqual([each[:2] for each in still], [each[:2] for each in live])

    def test_flame_inverted(self):
        self.assert_still_drawing_agrees(self.show("inverted"))
        opened = [box["title"] for box in self.boxes()]
        self.assertGreater(self.boxes("render")[0]["top"], self.boxes("memcpy")[0]["top"])
        self.assertIn("parse (150 ms, 15.0%)", opened)
        self.show("flame")
        self.toggle("inverted")
        self.assertEqual([box["title"] for box in self.boxes()], opened)
        self.assertEqual(self.search("parse"), "Matched 250 ms, 25.0%")

    def test_flame_by_thread(self):
        self.assert_still_drawing_agrees(self.show("by-thread"))
        titles = [box["title"] for box in self.boxes()]
        for title in "server (7) (550 ms, 55.0%)", f"thread {HOSTILE} (250 ms, 25.0%)", "[other threads] (200 ms, 20.0%)":
            self.assertIn(title, titles)
        self.assertEqual(self.search("server"), "Matched 550 ms, 55.0%")
        self.toggle("inverted")
        self.assertEqual(self.boxes("memcpy")[0]["top"], self.boxes("server")[0]["top"] + 19)
        self.toggle("inverted")
        self.toggle("byThread")
        self.assertEqual([box["title"] for box in self.boxes("main")], ["main (1 s, 100.0%)"])

    def test_flame_differential(self):
        self.assert_still_drawing_agrees(self.show("change"))
        for name, colour in ("grows", "grew4"), ("stays", "steady"), ("shrinks", "shrank3"):
            self.assertIn(colour, self.boxes(name)[0]["classes"])
        self.browser.hover(self.boxes("shrinks")[0])
        self.assertEqual(self.browser.text(".details"),
                         "shrinks: before 300 ms, 30.0%; after 400 ms, 20.0%; change -10.0 points")
        self.assertIn("40.0% of the old profile vanished", self.browser.text(".remark"))
        self.assertEqual(self.boxes("vanishes"), [])

        self.toggle("oldWidths")
        (gone,) = self.boxes("vanishes")
        self.assertAlmostEqual(gone["width"], 0.4 * self.boxes("all")[0]["width"], delta=1)
        self.assertIn("vanished", gone["classes"])
        self.assertIn(HOSTILE, self.browser.text(".remark"))
        self.browser.click(gone)
        self.toggle("differential")
        self.assertIn("from-program", self.boxes("grows")[0]["classes"])

    def test_flame_by_keyboard(self):
        self.show("flame")
        self.assertEqual(self.cursor_after("ArrowUp", "ArrowUp", "ArrowUp"), "serve")
        self.assertEqual(self.cursor_after("ArrowLeft"), "Log")
        self.assertTrue(self.browser.text(".details").startswith("Log: 150 ms"))
        self.browser.press("Enter")
        self.assertEqual(self.boxes("serve"), [])
        self.assertEqual(self.cursor_after("Backspace", "ArrowUp", "ArrowUp", "ArrowDown"), "serve")
        self.assertEqual(self.cursor_after("/", *"write", "Enter", "n"), "vfs_write")
        self.browser.press("Enter", "Escape")
        self.assertEqual((len(self.boxes("serve")), self.browser.text(".matched")), (1, ""))
        self.assertEqual(self.cursor_after("i", "ArrowDown", "ArrowDown"), "memcpy")

    def test_flame_themes(self):
        self.show("flame")
        colours = """[".paper", ".frame rect", ".frame text"].map((each) => getComputedStyle(document.querySelector(each)).fill)"""
        self.browser.prefer("light")
        light = self.browser.evaluate(colours)
        self.browser.prefer("dark")
        self.assertEqual([a == b for a, b in zip(light, self.browser.evaluate(colours))], [False] * 3)

    def show_folded(self, values):
        folded, path = self.scratch / "stacks.folded", self.scratch / "stacks.svg"
        folded.write_text("".join(f"{';'.join(stack)} {value}\n" for stack, value in values.items()))
        self.assertEqual(self.selfwatch("flame", folded, "-o", path).status, 0)
        self.browser.open(path)
        return path

    def test_flame_search_takes_a_name_as_text(self):
        self.show_folded({("main", "[running]"): 1, ("main", "operator||"): 2, ("main", "[libz.so.1]"): 3, ("main", "read"): 4})
        for query, samples in {"[running]": 1, "[RUNNING]": 1, "operator||": 2, "[libz.so.1]": 3, "[cut]": 0,
                               "^[o-r]": 6, "running|read": 5, r"^\[.*\]$": 4}.items():
            self.assertRegex(self.search(query), f"^Matched {samples} samples?, {samples * 10}.0%$", query)

    def test_a_stack_in_another_thread_has_not_vanished(self):
        path = self.scratch / "page.html"
        path.write_bytes(subprocess.check_output([harness.program("draws"), "page"]))
        frames = [{"name": name, "origin": "program"} for name in ("main", "stays", "vanishes")]
        after = {"stacks": {"frames": frames, "parent": [0, 0, 1, 1], "frame": [0, 0, 1, 2]}, "unit": "count",
                 "threads": ["one", "two"], "node": [2, 2], "value": [5, 5], "thread": [0, 1]}
        # The page's calm has no threads; a file's may have others than the incident.
        for threads in {}, {"thread": [2, 0]}:
            profile = {**after, "before": {"label": "the calm", "node": [2, 3], "value": [9, 1], **threads}}
            self.browser.open(path)
            self.browser.evaluate(f"void showFlameGraph(document.getElementById('flame'), {json.dumps(profile)})")
            self.assertIn(" 10.0% of the old profile vanished", self.browser.text(".remark"))

    def test_page_and_file_agree_on_what_vanished(self):
        run = self.start(harness.program("cpu_spike"), options=QUICK)
        incident = run.wait_for_incident("cpu")
        run.stop()
        self.browser.open(incident.path / "change.svg")
        in_file = re.findall(r"\S+% of the old", self.browser.text(".remark"))
        self.browser.open(run.output / "index.html")
        flame = f"#incident-{int(incident.path.name[:3])} .flame"
        self.browser.evaluate(f"document.querySelector('{flame}').scrollIntoView()")
        harness.poll(lambda: self.browser.evaluate(f"!!document.querySelector('{flame} .remark')"), "the graph")
        self.browser.evaluate(f"document.querySelector('{flame} [data-option=differential]').click()")
        remark = self.browser.text(f"{flame} .remark")
        self.assertIn("Widths: the incident.", remark)
        self.assertEqual(re.findall(r"\S+% of the old", remark), in_file)

    def test_flame_siblings_are_alphabetical(self):
        self.assert_still_drawing_agrees(self.show_folded({("Pear",): 1, ("zest",): 4, ("apple",): 2, ("fig",): 3}))
        self.assertEqual([box["title"].split()[0] for box in sorted(self.boxes()[1:], key=lambda box: box["x"])],
                         ["apple", "fig", "Pear", "zest"])

    def test_flame_keeps_the_end_of_a_long_name(self):
        name = "a_long_namespace::Table<std::pair<int, int>>::insert"
        path = self.show_folded({("a", name): 7, ("b", name): 3, ("c", name): 90})
        still = [text.text for text in ElementTree.parse(path).iterfind(".//{*}g[{*}title]/{*}text")]
        live = self.browser.evaluate("[...document.querySelectorAll('.frame text')].map((text) => text.textContent)")
        for labels in still, live:
            self.assertRegex(" ".join(labels), f"^all a …insert b ins?… c {name}$")

    def test_flame_file_holds_every_stack(self):
        chance = random.Random(1)
        names = [f"f{number}" for number in range(40)]  # more callees than there are letters for them
        values = {tuple(chance.choices(names, k=chance.randint(1, 9))): chance.randint(1, 99) for _ in range(3000)}
        path = self.show_folded(values)
        count = ElementTree.parse(path).find("{*}g[@class='still']").get("data-nodes")
        read = self.browser.evaluate(f"""(({{stacks, node, value}}) => Array.from(node, (at, row) => {{
            const names = [];
            for (; at; at = stacks.parent[at]) names.unshift(stacks.frames[stacks.frame[at]].name);
            return [names, value[row]];
        }}))(readFlameProfile(document.documentElement, {{nodes: {count}}}))""")
        self.assertEqual({tuple(stack): value for stack, value in read}, values)

    def matched_slivers(self):
        outlines = "[...document.querySelectorAll('path.match')].map((path) => path.getAttribute('d')).join()"
        return self.browser.evaluate(outlines).count("M")

    def test_flame_of_100000_stacks_loses_none(self):
        self.show("many-stacks")
        self.assertEqual(self.boxes("level14_digit7"), [])
        self.assertEqual(self.search("level14_digit7"), "Matched 10,000 samples, 10.0%")
        self.assertEqual(self.matched_slivers(), 0)
        self.browser.click(self.boxes("level11_digit3")[0])
        self.assertEqual(self.matched_slivers(), 100)

    def test_slivers_of_a_crowded_flame_act_as_frames(self):
        self.show_folded({("main", f"task{number:03}", "read", "copy", "check"): 1 for number in range(600)})
        self.assertEqual(self.browser.evaluate("document.querySelectorAll('.frame').length"), 2)
        main = self.browser.box(".frames > .frame:last-child rect")
        sliver = dict(x=main["x"] + (main["width"] + 1) * 123.4 / 600, y=main["y"] - 10)
        self.browser.hover(sliver)
        self.assertEqual(self.browser.text(".details .name"), "task123")
        self.assertEqual(self.browser.text(".slivers > title"), "task123 (1 samples, 0.2%)")

        self.assertEqual(self.search("task12"), "Matched 10 samples, 1.7%")
        self.assertEqual(self.matched_slivers(), 10)
        self.browser.press("Escape")
        self.assertEqual(self.cursor_after("ArrowUp", "ArrowUp", "ArrowUp", "End", "ArrowLeft"), "task598")

        self.browser.click(sliver)
        self.assertEqual([box["title"].split(" (")[0] for box in self.boxes()],
                         ["all", "main", "task123", "read", "copy", "check"])

    def test_lock_graph_has_room_for_everything(self):
        self.show("locks")
        boxes = self.boxes()
        in_cycles = {box["title"].split("\n")[0] for box in boxes if "cycle" in box["classes"]}
        self.assertEqual(in_cycles, {"billing", "audit", "mailer", "accounts_lock", "ledger_lock", "outbox_lock", HOSTILE})
        self.assertIn("15 more threads\n", [box["title"] for box in boxes])
        self.assertEqual([box for box in boxes if box["textWidth"] > box["width"]], [])
        for a, b in itertools.combinations(boxes, 2):
            apart = a["right"] < b["left"] or b["right"] < a["left"] or a["bottom"] < b["top"] or b["bottom"] < a["top"]
            self.assertTrue(apart, (a, b))
