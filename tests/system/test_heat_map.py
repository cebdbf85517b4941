"""The heat map, and the flame graph as a part of a page."""
# schedule: busy
# suite: slow
import json
import random
import subprocess

import harness
from browser import BrowserCase

SAMPLE_NS = 1e9 / 19


def spiky_run(seconds=60):
    """At the default rate: a fifth of a core all along, and a whole one for 200 ms of every 5 s."""
    chance, times, used = random.Random(1), [], 0
    for ms in range(1000 * seconds):
        used += 1e6 * (1 if 2400 <= ms % 5000 < 2600 else chance.random() < 0.2)
        if used >= SAMPLE_NS:
            times.append(ms)
            used -= SAMPLE_NS
    return dict(timeMs=times, value=[SAMPLE_NS] * len(times), unit="nanoseconds", durationMs=1000 * seconds)


class HeatMap(BrowserCase):
    def setUp(self):
        super().setUp()
        page = self.scratch / "page.html"
        page.write_bytes(subprocess.check_output([harness.program("draws"), "page"]))
        self.browser.open(page)

    def show(self, samples):
        self.browser.evaluate(f"chosen = []; showHeatMap(heat, {json.dumps(samples)}, (...range) => chosen.push(range))")
        self.browser.settle()
        self.canvas = self.browser.box("canvas")
        self.column = self.canvas["width"] // (samples["durationMs"] / 1000)

    def at(self, ms):
        return dict(x=self.canvas["x"] + (ms // 1000 + 0.5) * self.column, y=self.canvas["y"] + ms % 1000 / 5)

    def chosen(self):
        return self.browser.evaluate("chosen.splice(0)")

    def test_a_spike_stands_out_at_the_default_rate(self):
        self.show(spiky_run())
        points = [[(second + 0.5) * self.column, row * 20 + 10] for second in range(60) for row in range(10)]
        opacity = self.browser.evaluate(
            f"{points}.map(([x, y]) => document.querySelector('canvas').getContext('2d').getImageData(x, y, 1, 1).data[3])")
        strong = {cell * 100 for cell, alpha in enumerate(opacity) if alpha > 2 / 3 * max(opacity)}
        self.assertEqual({ms // 5000 for ms in strong}, set(range(12)))
        self.assertLessEqual({ms % 5000 for ms in strong}, {2400, 2500})

    def test_selects_by_mouse(self):
        self.show(dict(timeMs=[2410, 2450, 7000], value=[1024, 2048, 5], unit="bytes", durationMs=40000))
        self.browser.hover(self.at(2450))
        self.assertEqual(self.browser.text(".details"), "2.40 to 2.50 s: 3 KiB")
        self.browser.drag(self.at(2350), self.at(2650))
        self.assertEqual(self.chosen(), [[2300, 2700]])
        self.assertEqual(self.browser.text(".selected"), "Selected 2.30 to 2.70 s: 3 KiB")
        self.canvas = self.browser.box("canvas")
        self.browser.click(self.at(9150))
        self.assertEqual(self.chosen(), [])
        self.browser.click(self.at(6850))
        self.browser.click(self.browser.box(".clear"))
        self.assertEqual(self.chosen(), [[6800, 9200], [None, None]])

    def test_selects_by_keyboard_in_a_run_of_a_week(self):
        week = 7 * 86400 * 1000
        self.show(dict(timeMs=[week - 50], value=[3], unit="count", durationMs=week))
        self.browser.press("Tab", "Tab", "ArrowRight", "ArrowDown", "Enter", "ArrowRight", "Enter", "Escape")
        self.assertEqual(self.chosen(), [[1100, 2200], [None, None]])
        self.browser.press("End")
        self.assertEqual(self.browser.text(".details"), "604799.90 to 604800.00 s: 3 samples")
        self.browser.press("ArrowLeft", shift=True)
        self.browser.press("Shift")
        self.assertEqual(self.chosen(), [[week - 1100, week]])
        self.browser.hover(dict(x=self.canvas["right"] - 2, y=self.canvas["y"] + 10))
        self.assertIn("604799.00 to", self.browser.text(".details"))

    def test_says_when_there_is_nothing(self):
        self.show(dict(timeMs=[], value=[], unit="count", durationMs=1000))
        self.assertEqual(self.browser.text(".details"), "Nothing was sampled.")

    def test_a_flame_graph_keeps_its_zoom_and_follows_the_page(self):
        stacks = dict(frames=[dict(name=name, origin="program") for name in ("main", "a", "b")],
                      parent=[0, 0, 1, 1], frame=[0, 0, 1, 2])
        profile = dict(stacks=stacks, unit="count", node=[2, 3, 3], value=[2, 1, 1])
        titles = "[...flame.querySelectorAll('title')].map((title) => title.textContent)"
        self.browser.evaluate(f"graph = showFlameGraph(flame, {json.dumps(profile)}), null")
        self.browser.click(self.browser.box(".frame:last-child rect"))
        self.browser.evaluate(f"graph.update({json.dumps(profile | dict(value=[1, 2, 1]))})")
        self.assertEqual(self.browser.evaluate(titles)[2:], ["b (3 samples, 75.0%)"])

        fill = "getComputedStyle(flame.querySelector('.frame rect')).fill"
        self.browser.prefer("dark")
        dark = self.browser.evaluate(fill)
        self.browser.evaluate("document.documentElement.dataset.theme = 'light'")
        self.assertNotEqual(self.browser.evaluate(fill), dark)

        self.browser.evaluate(f"graph.update({json.dumps(profile | dict(node=[], value=[]))})")
        self.assertEqual(self.browser.text("#flame .details"), "Nothing was sampled.")
