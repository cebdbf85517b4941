"""How long Chromium takes to show a flame graph of 100,000 distinct stacks, and to change its view."""
import random
import statistics
import sys
from pathlib import Path

from .running import SELFWATCH, Options, run, scratch
from .table import Row, at_most

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/system"))
from browser import Browser  # noqa: E402

ROUNDS = 5
STACKS = 100_000
FUNCTIONS = 20_000
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
ACTIONS = {
    "search": "{ const box = document.querySelector('input'); box.value = 'method1'; box.dispatchEvent(new Event('input')) }",
    "invert": "document.querySelector('[data-option=inverted]').click()",
}


def write_stacks(path: Path) -> None:
    """Walks of 15 to 60 frames through a call graph in which most calls go one way, with a long tail of weights."""
    chance = random.Random(1)
    names = [f"service::Module{number % 300}::method{number}" for number in range(FUNCTIONS)]
    callees = [chance.sample(range(FUNCTIONS), 6) for _ in names]
    stacks: set[tuple[int, ...]] = set()
    while len(stacks) < STACKS:
        stack = [0]
        for choice in chance.choices(range(6), weights=(80, 10, 4, 3, 2, 1), k=chance.randint(14, 59)):
            stack.append(callees[stack[-1]][choice])
        stacks.add(tuple(stack))
    with path.open("w") as out:
        for stack in sorted(stacks):
            print(";".join(names[number] for number in stack), int(chance.paretovariate(1.2)), file=out)


def measure(options: Options) -> list[Row]:
    seconds: dict[str, list[float]] = {name: [] for name in ("open", *ACTIONS)}
    with scratch() as folder:
        write_stacks(folder / "many.folded")
        run([SELFWATCH, "flame", "many.folded", "-o", "many.svg"], folder)
        for turn in range(options.rounds):
            browser = Browser(folder / f"profile{turn}")
            try:
                browser.open(folder / "many.svg")
                seconds["open"].append(browser.evaluate(PAINTED) / 1000)
                for name, action in ACTIONS.items():
                    began = browser.evaluate("performance.now()")
                    browser.evaluate(action)
                    seconds[name].append((browser.evaluate(PAINTED) - began) / 1000)
            finally:
                browser.close()
    typical = {name: statistics.median(each) for name, each in seconds.items()}
    return [at_most("Opening a flame graph of 100,000 stacks", typical["open"], 2, "s",
                    ", ".join(f"{typical[name]:.2f} s to {name}" for name in ACTIONS), places=2)]
