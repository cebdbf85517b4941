"""The table of figures."""
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    figure: str
    measured: str
    target: str = ""
    met: bool | None = None
    beside: str = ""


def at_most(figure: str, value: float, limit: float, unit: str, beside: str = "", places: int = 1) -> Row:
    return Row(figure, f"{value:.{places}f} {unit}", f"≤ {limit:g} {unit}", value <= limit, beside)


def print_table(rows: list[Row]) -> None:
    print("| Figure | Measured | Target | Result | Beside it |\n|---|---|---|---|---|")
    for row in rows:
        result = {True: "met", False: "**missed**", None: ""}[row.met]
        print(f"| {row.figure} | {row.measured} | {row.target} | {result} | {row.beside} |")
