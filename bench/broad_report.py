"""The tables and the chart of the broad suite."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from matplotlib import rc_context
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Result:
    """Holds one case's times, in microseconds."""

    family: str
    name: str
    tenon: float
    eager: float

    @property
    def speed(self) -> float:
        return self.eager / self.tenon


def mean_speed(results: Sequence[Result]) -> float:
    return geometric_mean(result.speed for result in results)


def by_family(results: Sequence[Result]) -> dict[str, list[Result]]:
    families: dict[str, list[Result]] = {}
    for result in results:
        families.setdefault(result.family, []).append(result)
    return families


def slowest_first(results: Sequence[Result]) -> list[Result]:
    return sorted(results, key=lambda result: result.speed)


def family_table(results: Sequence[Result]) -> str:
    lines = ["| Family | Cases | Mean | Slower than PyTorch | Worst |", "| --- |" + " ---: |" * 4]
    for family, own in [*by_family(results).items(), ("**All**", list(results))]:
        losses = sum(result.speed < 1 for result in own)
        worst = slowest_first(own)[0].speed
        lines.append(f"| {family} | {len(own)} | {mean_speed(own):.2f} | {losses} | {worst:.2f} |")
    return "\n".join(lines)


def case_table(results: Sequence[Result]) -> str:
    lines = ["| Case | Tenon, µs | Eager | Speed |", "| --- |" + " ---: |" * 3]
    lines += [f"| {r.name} | {r.tenon:.0f} | {r.eager:.0f} | {r.speed:.2f} |" for r in results]
    return "\n".join(lines)


def draw_chart(results: Sequence[Result], title: str, path: Path) -> None:
    families = dict(sorted(by_family(results).items(), key=lambda item: mean_speed(item[1])))
    worst = slowest_first(results)[:10][::-1]
    figure = Figure((7.5, 2 + 0.22 * (len(families) + len(worst))), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=[len(families), len(worst)])
    means = [mean_speed(own) - 1 for own in families.values()]
    above.barh(list(families), means, left=1, color="#2f6fb0", label="Geometric mean")
    speeds, names = [r.speed for r in results], [r.family for r in results]
    above.scatter(speeds, names, 6, "#e08a1e", zorder=2, label="One case")
    above.set(title=title)
    above.legend(loc="lower right")
    below.barh([r.name for r in worst], [r.speed - 1 for r in worst], left=1, color="#b0452f")
    below.set(title="The worst cases", xlabel="Times as fast as eager PyTorch", xscale="log")
    ticks = [tick for n in range(-6, 10) if min(*speeds, 1) / 2 < (tick := 2**n) < 2 * max(speeds)]
    below.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    for axes in above, below:
        axes.axvline(1, color="black", linewidth=0.8)
        axes.minorticks_off()
        axes.margins(y=0.02)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def write_report(results: Sequence[Result], title: str, folder: Path) -> str:
    """Writes broad.md and broad.svg. Returns the summary, without the list of all cases."""
    worst = slowest_first(results)[:10]
    summary = "\n\n".join(
        [f"{title}.", family_table(results), "The worst cases:", case_table(worst)]
    )
    whole = f"{summary}\n\nAll cases:\n\n{case_table(results)}\n"
    (folder / "broad.md").write_text(whole, encoding="utf-8")
    draw_chart(results, title, folder / "broad.svg")
    return summary
