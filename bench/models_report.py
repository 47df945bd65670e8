"""The table and the chart of bench/models.py."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

OWN_SIDES = ("Tenon", "Decomposed")


@dataclass(frozen=True)
class Timing:
    name: str
    batch: int
    microseconds: dict[str, float]  # The keys are the sides.

    @property
    def speed(self) -> float:
        """Tenon's speed over the fastest peer."""
        peers = [time for side, time in self.microseconds.items() if side not in OWN_SIDES]
        return min(peers) / self.microseconds["Tenon"]


def table(timings: Sequence[Timing]) -> str:
    sides = list(timings[0].microseconds)
    rows: list[Sequence[object]] = [
        ["Model", "Batch", f"{sides[0]}, µs", *sides[1:], "Over the better"],
        ["---", *["---:"] * (len(sides) + 2)],
    ]
    for each in timings:
        times = [round(time) for time in each.microseconds.values()]
        rows.append([each.name, each.batch, *times, f"{each.speed:.2f}"])
    mean = statistics.geometric_mean(each.speed for each in timings)
    rows.append(["**Geometric mean**", *[""] * (len(sides) + 1), f"**{mean:.2f}**"])
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def draw_chart(timings: Sequence[Timing], path: Path) -> None:
    ordered = sorted(timings, key=lambda each: each.speed)
    figure = Figure((7.5, 1 + 0.28 * len(ordered)), layout="constrained")
    axes = figure.subplots()
    names = [f"{each.name}, batch {each.batch}" for each in ordered]
    bars = axes.barh(names, [each.speed for each in ordered], color="#2f6fb0")
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="Times as fast as the better peer")
    axes.margins(x=0.08, y=0.02)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def write_report(timings: Sequence[Timing], folder: Path) -> str:
    """Writes models.md and models.svg, and returns the table."""
    text = table(timings)
    (folder / "models.md").write_text(text + "\n", encoding="utf-8")
    draw_chart(timings, folder / "models.svg")
    return text
