"""The plots of the benchmarks page. Each function returns the Markdown that shows its picture."""

from __future__ import annotations

from pathlib import Path

from curves import Curves
from matplotlib import rc_context
from matplotlib.figure import Figure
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
