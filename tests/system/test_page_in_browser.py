"""index.html, as a user meets it in a browser."""
# suite: slow
import json
import shutil

import harness
import three_faults
from browser import Browser
from test_page import wait_for_three_faults

BACKGROUND = "getComputedStyle(document.body).backgroundColor"
LIGHT, DARK = "rgb(253, 252, 250)", "rgb(21, 24, 30)"


class PageInBrowser(harness.Case):
    def setUp(self):
        super().setUp()
        self.browser = Browser(self.scratch / "profile")
        self.addCleanup(self.browser.close)

    def tearDown(self):
        self.assertEqual(self.browser.errors, [])
        self.assertEqual(self.browser.evaluate("performance.getEntriesByType('resource').length"), 0)

    def open_alone(self, run):
        (self.scratch / "alone").mkdir()
        self.browser.open(shutil.copy(run.output / "index.html", self.scratch / "alone/page.html"))

    def focus(self, selector):
        self.browser.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")

    def tab_to(self, selector):
        for _ in range(100):
            self.browser.press("Tab")
            if self.browser.evaluate(f"document.activeElement.matches({json.dumps(selector)})"):
                self.assertNotEqual(self.browser.evaluate("getComputedStyle(document.activeElement).outlineStyle"), "none")
                return
        self.fail(f"Tab does not reach {selector}")

    def test_heat_map_range_and_process_selector(self):
        browser = self.browser
        self.open_alone(self.watch(harness.program("spikes_regularly"), 3, options=["--profile", "cpu", "--interval", "100ms"]))

        def functions():
            drawn = browser.text("#profiles .flame")
            return {name for name in ("warm_up", "flush_cache", "work_in_child") if name in drawn}

        self.assertEqual(functions(), {"warm_up", "flush_cache"})
        canvas = browser.box("#profiles .heat canvas")
        browser.drag(*(dict(x=canvas["x"] + 2, y=canvas["y"] + part * canvas["height"]) for part in (0.35, 0.95)))
        self.assertEqual(functions(), {"flush_cache"})
        self.assertRegex(browser.text("#profiles .scope"), r"from 0\.3\d* s to")
        self.focus("#profiles .heat .pane")
        browser.press("Escape")
        self.assertEqual(functions(), {"warm_up", "flush_cache"})

        self.focus("#process")
        browser.press("ArrowDown")
        self.assertEqual(functions(), {"work_in_child"})

    def test_keyboard_links_themes_and_reload(self):
        browser = self.browser
        run = wait_for_three_faults(self.start(three_faults.PROGRAM, env=three_faults.QUICK))
        browser.open(run.output / "index.html")
        for scheme, colour in ("light", LIGHT), ("dark", DARK):
            browser.prefer(scheme)
            self.assertEqual(browser.evaluate(BACKGROUND), colour)
        self.tab_to("#theme")
        browser.press("Enter")
        self.assertEqual(browser.evaluate(BACKGROUND), LIGHT)

        self.tab_to(".charts")
        readings = []
        for key in "Home", "End":
            browser.press(key)
            readings.append(browser.text("[data-name=resident_bytes] output"))
        self.assertNotEqual(*readings)
        self.assertIn("estimate", browser.text("[data-name=live_bytes]"))

        spike = f"#incident-{int(run.incidents('cpu')[0].path.name[:3])} .flame"
        self.focus(f"{spike} button")
        browser.press("t")
        self.assertIn("spinning thread", browser.text(spike))

        number = int(run.incidents("leak")[0].path.name[:3])
        browser.click(browser.box(f".charts a[href='#incident-{number}']"))
        self.assertIn("leak_a_block", browser.text(":target .flame"))
        browser.evaluate("scrollBy(0, 123)")
        top = f"document.getElementById('incident-{number}').getBoundingClientRect().top"
        before = browser.evaluate(top)
        run.stop()
        browser.click(browser.evaluate("document.getElementById('reload').getBoundingClientRect().toJSON()"))
        ended = "document.readyState === 'complete' && document.documentElement.dataset.state === 'ended'"
        harness.poll(lambda: browser.evaluate(ended), "the last page")
        browser.settle()
        self.assertAlmostEqual(browser.evaluate(top), before, delta=2)
        self.assertEqual(browser.evaluate(BACKGROUND), LIGHT)
        self.assertTrue(browser.evaluate("document.getElementById('reload').hidden"))

    def test_names_stay_text(self):
        names = {b"spin_forever": b"</script><i>", b"leak_a_block": b"<!--<script>", b"lock_crosswise": b"<img src=x>{{}",
                 b"spinning thread": b"\x1b[31m<i>\x07\xff&lt;\n"}
        image = three_faults.PROGRAM.read_bytes()
        for name, odd in names.items():
            self.assertEqual(len(name), len(odd))
            image = image.replace(name, odd)
        program = self.scratch / "<i>odd"
        program.write_bytes(image)
        program.chmod(0o700)
        run = three_faults.wait_for_all(self.start(program, env=three_faults.QUICK))
        run.stop()
        self.open_alone(run)
        self.assertEqual(self.browser.evaluate("document.querySelectorAll('i, img').length"), 0)
        for name in "<!--<script>", "<img src=x>{{}":
            self.assertIn(name, self.browser.text("#verdict"))
        self.assertIn("</script><i>", self.browser.text("#profiles .flame"))
        self.assertIn(r"\x1b[31m<i>\x07\xff&lt;\n", self.browser.text("#incidents"))
