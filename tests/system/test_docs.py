"""The links of the README and the docs lead somewhere, and the README lists every page."""
# schedule: sleeps
import re
import unittest

import harness

README = harness.SOURCE / "README.md"
PAGES = sorted(harness.SOURCE.glob("docs/*.md"))


def prose(text):
    return re.sub(r"^```.*?^```", "", text, flags=re.M | re.S)


def anchors(text):
    """As GitHub makes them: a heading that is repeated gets a number."""
    names = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
             for heading in re.findall(r"^#+ +(.*?) *$", prose(text), re.M)]
    return {f"{name}-{names[:i].count(name)}" if name in names[:i] else name for i, name in enumerate(names)}


def links(text):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(text)))
    return [target for target in targets if "://" not in target]


def broken_links(page, text):
    broken = []
    for link in links(text):
        name, _, anchor = link.partition("#")
        target = page.parent / name
        if not target.exists() or anchor and anchor not in anchors(target.read_text() if name else text):
            broken.append(link)
    return broken


class Docs(unittest.TestCase):
    def test_every_link_and_anchor_exists(self):
        for page in README, *PAGES:
            with self.subTest(page.name):
                self.assertEqual(broken_links(page, page.read_text()), [])

    def test_the_readme_links_to_every_page(self):
        self.assertTrue(PAGES)
        self.assertEqual({f"docs/{page.name}" for page in PAGES} - set(links(README.read_text())), set())

    def test_a_broken_link_is_noticed(self):
        text = ("# `a.b` and C\n## Two\n## Two\n```\n# comment\n[x](in-code)\n```\n"
                "[1](#ab-and-c) [2](#two-1) [`3`](#comment) [4](gone.md) [5](README.md#gone) [6](docs/)\n")
        self.assertEqual(broken_links(README, text), ["#comment", "gone.md", "README.md#gone"])
