"""The plots of the benchmarks page. Each function returns the Markdown that shows its picture."""

from __future__ import annotations

import math
from pathlib import Path

from curves import Curves
from matplotlib import rc_context
from matplotlib.figure import Figure
from results import Figures
from table_report import OPERATIONS, Sweep

PRECISIONS = ("float32", "float64")
LINES = {
    "kinhop, GPU": "C0-",
    "kinhop nsw, GPU": "C0:",
    "GANNS, GPU": "C1-",
    "kinhop, CPU": "C0--",
    "hnswlib, CPU": "C2--",
}
LEAST_RECALL = 0.8  # that is plotted
VARIANTS = {
    "linear": ("open, linear", "C0-o"),
    "quadratic": ("open, quadratic", "C9--^"),
    "double": ("open, double hashing", "C2:v"),
    "chained": ("chained", "C1-s"),
    "cuckoo": ("cuckoo", "C3-D"),
}
SET_MARKERS = ("C0o", "C1s", "C2^")
NORMAL_95 = 1.96  # deviations on each side that hold 95%


def save(figure: Figure, title: str, path: Path) -> str:
    # With text kept as text and fixed ids, the file is small and changes only with the figures.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "kinhop"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
    return f"![{title}]({path.name})"


def plot_speed_ups(ratios: dict[str, dict[str, float]], title: str, path: Path) -> str:
    """Draws a bar a graph and precision."""
    graphs = list(dict.fromkeys(graph for bars in ratios.values() for graph in bars))
    if not graphs:
        return ""
    figure = Figure(figsize=(6.4, 2.6), layout="constrained")
    axes = figure.subplots()
    for side, precision in zip((-0.2, 0.2), PRECISIONS, strict=True):
        if bars := ratios.get(precision):
            places = [graphs.index(graph) + side for graph in bars]
            axes.bar_label(axes.bar(places, list(bars.values()), 0.38, label=precision), fmt="%.1f")
    axes.axhline(1, color="black", linewidth=0.8, linestyle="--")
    axes.set_xticks(range(len(graphs)), graphs)
    axes.set_title(title, loc="left", fontsize="medium")
    axes.margins(y=0.12)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False)
    return save(figure, title, path)


def plot_curves(curves: Curves, path: Path) -> str:
    """Draws a row of panels a workload, and a column a k."""
    ks = sorted({k for panels in curves.values() for k in panels})
    if not ks:
        return ""
    figure = Figure(figsize=(9, 0.8 + 2.4 * len(curves)), layout="constrained")
    grid = figure.subplots(len(curves), len(ks), sharex=True, sharey="row", squeeze=False)
    drawn = {}
    for row, (workload, panels) in zip(grid, curves.items(), strict=True):
        for axes, k in zip(row, ks, strict=True):
            for name, curve in panels.get(k, {}).items():
                recalls, rates = zip(*curve, strict=True)
                style = LINES[name] + ("o" if len(curve) == 1 else "")
                (drawn[name],) = axes.plot(recalls, [rate / 1e6 for rate in rates], style)
            axes.set(yscale="log", xlim=(LEAST_RECALL, 1), xticks=[0.8, 0.9, 0.95, 1])
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
            axes.grid(linewidth=0.4)
            axes.set_title(f"{workload}, k = {k}", loc="left", fontsize="medium")
            axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Recall", fontsize="medium")
    figure.supylabel("Million queries a second", fontsize="medium")
    names = [name for name in LINES if name in drawn]
    lines = [drawn[name] for name in names]
    figure.legend(lines, names, loc="outside upper center", ncols=len(names), frameon=False)
    return save(figure, "Recall against queries a second", path)


def plot_sweep(sweep: Sweep, axis: str, path: Path) -> str:
    """Draws a row of panels a device, and a column an operation."""
    if not sweep:
        return ""
    figure = Figure(figsize=(9, 0.8 + 2.4 * len(sweep)), layout="constrained")
    grid = figure.subplots(len(sweep), len(OPERATIONS), sharex=True, sharey="row", squeeze=False)
    drawn = {}
    for row, (device, panels) in zip(grid, sweep.items(), strict=True):
        for axes, (operation, title) in zip(row, OPERATIONS.items(), strict=True):
            for variant, points in panels[operation].items():
                name, style = VARIANTS[variant]
                (drawn[name],) = axes.plot(*zip(*sorted(points), strict=True), style, markersize=4)
            axes.set_xscale("log" if axis == "size" else "linear")
            axes.minorticks_off()
            axes.grid(linewidth=0.4)
            axes.set_title(f"{device}: {title.lower()}", loc="left", fontsize="medium")
            axes.spines[["top", "right"]].set_visible(False)
        row[0].set_ylim(bottom=0)
    figure.supxlabel("Keys" if axis == "size" else "Load", fontsize="medium")
    figure.supylabel("Billion keys a second", fontsize="medium")
    names = [name for name, _ in VARIANTS.values() if name in drawn]
    lines = [drawn[name] for name in names]
    figure.legend(lines, names, loc="outside upper center", ncols=len(names), frameon=False)
    return save(figure, f"Speed of each scheme by {axis}", path)


def spread_of_distance(planes: int, deviations: float) -> float:
    """A quantile of projected over true distance, by Wilson and Hilferty's form of chi-squared."""
    variance = 2 / (9 * planes)
    return math.pow(1 - variance + deviations * math.sqrt(variance), 1.5)


def plot_distances(sets: dict[str, Figures], path: Path) -> str:
    """Draws a panel a set, and a dot a pair of rows."""
    if not sets:
        return ""
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    (grid,) = figure.subplots(1, len(sets), squeeze=False)
    for axes, (name, pairs) in zip(grid, sets.items(), strict=True):
        planes, end = pairs["planes"], 1.05 * max(pairs["true"])
        low, high = (end * spread_of_distance(planes, side * NORMAL_95) for side in (-1, 1))
        axes.fill([0, end, end], [0, low, high], color="0.88", label="95% of pairs, in theory")
        axes.plot([0, end], [0, end], "k-", linewidth=0.8, label="unchanged")
        axes.plot(pairs["true"], pairs["projected"], "C0o", markersize=2.5, label="a pair of rows")
        axes.set(xlim=(0, end), ylim=(0, None))
        axes.set_title(f"{name}, in {planes} coordinates", loc="left", fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("True distance", fontsize="medium")
    figure.supylabel("Projected distance", fontsize="medium")
    entries = grid[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=3, frameon=False)
    return save(figure, "True against projected distance", path)


def slot_collision_rate(ratio: float) -> float:
    """Datar et al.'s curve, for a distance of `ratio` widths."""
    tail = 1 - math.exp(-0.5 / ratio**2)
    return math.erf(math.sqrt(0.5) / ratio) - math.sqrt(2 / math.pi) * ratio * tail


def plot_collisions(slots: dict[str, Figures], signs: dict[str, Figures], path: Path) -> str:
    """Draws a panel a kind of hash, and a marker a group of pairs."""
    if not slots:
        return ""
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    ratios = [10 ** (step / 20) for step in range(-28, 19)]
    left.plot(ratios, list(map(slot_collision_rate, ratios)), "k-", linewidth=0.8, label="theory")
    left.set(xscale="log", xlabel="Distance, in slot widths", ylabel="Collision rate", ylim=(0, 1))
    left.xaxis.set_major_formatter("{x:g}")
    right.plot([0, 120], [1, 1 - 120 / 180], "k-", linewidth=0.8)
    right.set(xlabel="Angle, in degrees", xlim=(0, 120))
    for axes, title, sets in ((left, "Slots", slots), (right, "Signs", signs)):
        for (name, groups), style in zip(sets.items(), SET_MARKERS, strict=False):
            axes.plot(groups["places"], groups["rates"], style, fillstyle="none", label=name)
        axes.minorticks_off()
        axes.grid(linewidth=0.4)
        axes.set_title(title, loc="left", fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
    entries = left.get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=4, frameon=False)
    return save(figure, "Collision rates against their theory", path)
