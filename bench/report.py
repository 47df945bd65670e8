"""The table and the chart of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from matplotlib import rc_context
from matplotlib.figure import Figure


@dataclass
class Row:
    """Holds one workload's times at one size, in microseconds. A time of 0 was not measured."""

    suite: str
    name: str
    dtype: str
    sizes: list[int]
    megabytes: float
    floor: float
    tenon: float
    eager: float = 0
    compiled: float = 0

    @property
    def best(self) -> float:
        return min(self.eager, self.compiled or self.eager)


def table(rows: Sequence[Row]) -> str:
    lines = [
        "| Workload | Size | Floor | Tenon | Eager | Compiled | Over eager | Over the better |",
        "| --- | --- |" + " ---: |" * 6,
    ]
    for row in rows:
        times = [
            f"{time:.0f}" if time else ""
            for time in (row.floor, row.tenon, row.eager, row.compiled)
        ]
        speeds = [f"{time / row.tenon:.2f}" for time in (row.eager, row.best)]
        lines.append(
            f"| {' | '.join([row.name, 'x'.join(map(str, row.sizes)), *times, *speeds])} |"
        )
    over_eager = geometric_mean(row.eager / row.tenon for row in rows)
    over_best = geometric_mean(row.best / row.tenon for row in rows)
    lines.append(f"| Geometric mean | | | | | | {over_eager:.2f} | {over_best:.2f} |")
    return "\n".join(lines)


def draw_chart(rows: Sequence[Row], title: str, path: Path) -> None:
    rows = sorted(rows, key=lambda row: row.eager / row.tenon)
    figure = Figure((7.5, 1.5 + 0.2 * len(rows)), layout="constrained")
    axes = figure.subplots()
    names = [row.name for row in rows]
    speeds = [row.eager / row.tenon - 1 for row in rows]
    axes.barh(names, speeds, left=1, color="#2f6fb0", label="Tenon")
    if all(row.compiled for row in rows):
        compiled = [row.eager / row.compiled for row in rows]
        axes.scatter(compiled, names, 16, "#e08a1e", zorder=2, label="torch.compile")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    ticks = [0.5, 1, 2, 4, 8, 16, 32]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.margins(y=0.01)
    axes.set(title=title, xlabel="Times as fast as eager PyTorch")
    axes.legend(loc="lower right")
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def write_report(rows: Sequence[Row], title: str, folder: Path) -> str:
    """Writes table.md, and a chart for each suite. Returns the tables."""
    parts = [f"{title}. Times are in microseconds."]
    for suite in dict.fromkeys(row.suite for row in rows):
        own = [row for row in rows if row.suite == suite]
        parts += [f"### {suite}", table(own)]
        draw_chart(own, title, folder / f"{suite}.svg")
    text = "\n\n".join(parts) + "\n"
    (folder / "table.md").write_text(text, encoding="utf-8")
    return text
