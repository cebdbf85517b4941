"""The README and the docs stay short, and their links and paths lead somewhere, also once installed."""
# schedule: sleeps
# side: build
import re

import harness
from installed import output_of

README = harness.SOURCE / "README.md"
PAGES = sorted(harness.SOURCE.glob("docs/*.md"))
MAX_WORDS = 30_000
SOURCE_PATH = re.compile(r"(?<![\w./-])(?:\.ci|agent|analyzers|docs|examples|hooks|injector|packaging|scripts|tests)/[\w./*-]*")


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


def missing_paths(text):
    """A path may hold a glob, and NAME stands for a name of the reader's choice."""
    paths = [path.rstrip("./") for path in SOURCE_PATH.findall(text)]
    return [path for path in paths if not any(harness.SOURCE.glob(path.replace("NAME", "*")))]


class Docs(harness.Case):
    def test_every_link_and_anchor_exists(self):
        for page in README, *PAGES:
            with self.subTest(page.name):
                self.assertEqual(broken_links(page, page.read_text()), [])

    def test_every_link_works_in_the_installed_copy(self):
        output_of("cmake", "--install", harness.BUILD, "--component", "docs", "--prefix", self.scratch)
        pages = list(self.scratch.rglob("*.md"))
        self.assertEqual(len(pages), len(PAGES) + 1)
        for page in pages:
            with self.subTest(page.name):
                self.assertEqual(broken_links(page, page.read_text()), [])

    def test_every_source_path_exists(self):
        for page in README, *PAGES:
            with self.subTest(page.name):
                self.assertEqual(missing_paths(page.read_text()), [])

    def test_a_missing_path_is_noticed(self):
        text = "`hooks/NAME.c`, `tests/unit/test_*.c`, `hooks/gone.c`, build/examples/shop, agent/gone/ and scripts/test."
        self.assertEqual(missing_paths(text), ["hooks/gone.c", "agent/gone"])

    def test_the_docs_stay_short(self):
        self.assertLess(sum(len(page.read_text().split()) for page in PAGES), MAX_WORDS)

    def test_the_readme_links_to_every_page(self):
        self.assertTrue(PAGES)
        self.assertEqual({f"docs/{page.name}" for page in PAGES} - set(links(README.read_text())), set())

    def test_a_broken_link_is_noticed(self):
        text = ("# `a.b` and C\n## Two\n## Two\n```\n# comment\n[x](in-code)\n```\n"
                "[1](#ab-and-c) [2](#two-1) [`3`](#comment) [4](gone.md) [5](README.md#gone) [6](docs/)\n")
        self.assertEqual(broken_links(README, text), ["#comment", "gone.md", "README.md#gone"])
