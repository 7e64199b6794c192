"""Turns the figures into the tables and plots of the benchmarks page.

A table named NAME replaces what lies between `<!-- NAME -->` and `<!-- end -->`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from results import Figures, Results

PRECISIONS = ("float32", "float64")
PEER_NAMES = {
    "cusparse": "cuSPARSE",
    "gap": "GAP",
    "scipy": "pandas + SciPy",
    "igraph": "igraph",
    "gzip": "`gzip -dc` alone",
}
LOADS = {
    "load-small": "{}, gzipped",
    "load-text": "{} as `u v` text",
    "load-names": "{} with text names",
    "load-two-cores": "{} as text, on 2 cores",
    "load-large": "{} as text",
    "load-gzip": "{} as text, gzipped",
}
SEARCH_COLUMNS = ("Workload", "Rows", "Queries", "k")
APART = "†"
APART_NOTE = f"{APART} From a separate run, not measured beside kinhop."
ABSENT = "not run"

Table = Iterator[list[str]]  # the header, then the rows


def number(value: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    return f"{number(seconds)} s" if seconds >= 1 else f"{number(1000 * seconds)} ms"


def chosen_device(own: Figures) -> str:
    """Where the ranking ran, from the output of --stats."""
    return str(next(line.split()[1] for line in own["stats"] if line.startswith("rank ")))


def mark(own: Figures, peer: Figures) -> str:
    return "" if own["run"] == peer["run"] else APART


def peer_cell(own: Figures, peer: Figures, figure: str) -> str:
    return number(peer[figure]) + mark(own, peer) if figure in peer else ABSENT


def recall_cell(own: Figures, peer: Figures) -> str:
    return peer_cell(own, peer, "ms") + (f" ({peer['recall']:.4f})" if peer else "")


def same_size(own: Figures, peer: Figures) -> bool:
    return all(own[size] == peer.get(size) for size in ("rows", "queries"))


def speed_up(own: Figures, peer: Figures, figure: str) -> str:
    return f"**{peer[figure] / own[figure]:.1f}**" if figure in peer else ""


@dataclass
class Report:
    results: Results

    def own_rows(self, benchmark: str) -> Iterator[tuple[str, str, Figures]]:
        """The work, the variant and the figures of each of kinhop's rows, smallest graph first."""
        rows = sorted(self.results.rows.items(), key=lambda row: (row[1].get("arcs", 0), row[0]))
        for key, figures in rows:
            if match := re.fullmatch(f"{benchmark}/(.*)/kinhop (.*)", key):
                yield match[1], match[2], figures

    def peer(self, benchmark: str, work: str, program: str) -> Figures:
        return self.results.rows.get(f"{benchmark}/{work}/{program}", {})

    def machines(self) -> list[str]:
        """Those on which kinhop ran, any with a GPU first."""
        runs = {row["run"] for key, row in self.results.rows.items() if "/kinhop " in key}
        names = {self.results.runs[run] for run in runs}
        return sorted(names, key=lambda name: (name.startswith("no GPU"), name))

    def machine(self, row: Figures) -> str:
        return chr(ord("A") + self.machines().index(self.results.runs[row["run"]]))

    def machine_table(self) -> Table:
        yield ["Machine", "Hardware"]
        for index, name in enumerate(self.machines()):
            yield [chr(ord("A") + index), name]

    def gpu_table(self) -> Table:
        yield ["Graph", "Precision", "cuSPARSE, ms", "kinhop, ms", "Speed-up", "Machine"]
        for graph, precision, own in self.own_rows("pagerank-gpu"):
            peer = self.peer("pagerank-gpu", graph, f"cusparse {precision}")
            times = [peer_cell(own, peer, "step_ms"), number(own["step_ms"])]
            yield [graph, precision, *times, speed_up(own, peer, "step_ms"), self.machine(own)]

    def convergence_table(self) -> Table:
        yield [
            "Graph",
            "Device",
            "Precision",
            "Preparing, ms",
            "`auto`, ms (steps)",
            "`power`, ms (steps)",
            "Machine",
        ]
        for device in ("gpu", "cpu"):
            for graph, precision, own in self.own_rows(f"pagerank-{device}"):
                methods = [f"{number(own[f'{m}ms'])} ({own[f'{m}steps']})" for m in ("", "power_")]
                preparing = number(own["prepare_ms"])
                yield [graph, device.upper(), precision, preparing, *methods, self.machine(own)]

    def cpu_table(self) -> Table:
        yield [
            "Graph",
            "Precision",
            "GAP, ms (steps)",
            "kinhop, ms (steps)",
            "Speed-up",
            "GAP's step, ms",
            "kinhop's step, ms",
            "Machine",
        ]
        for graph, precision, own in self.own_rows("pagerank-cpu"):
            peer = self.peer("pagerank-cpu", graph, "gap float32")
            yield [
                graph,
                precision,
                peer_cell(own, peer, "ms") + (f" ({peer['steps']})" if "steps" in peer else ""),
                f"{number(own['ms'])} ({own['steps']})",
                speed_up(own, peer, "ms"),
                peer_cell(own, peer, "step_ms"),
                number(own["step_ms"]),
                self.machine(own),
            ]

    def build_table(self) -> Table:
        yield [
            "Graph",
            "Device",
            "Edges",
            "Building, ms",
            "With the first step, ms",
            "Peak",
            "Graph held",
            "Layout held",
            "Machine",
        ]
        for device in ("gpu", "cpu"):
            for graph, order, own in self.own_rows(f"build-{device}"):
                times = [number(own["build_ms"]), number(own["ms"])]
                sizes = [
                    f"{own[f'{part}_bytes'] / own['arcs']:.1f}"
                    for part in ("peak", "graph", "form")
                ]
                yield [graph, device.upper(), order, *times, *sizes, self.machine(own)]

    def load_table(self) -> Table:
        yield ["Input", "File, MB", "`--device`", "kinhop", "Peak memory, MB", "Peers", "Machine"]
        for benchmark, title in LOADS.items():
            for graph, device, own in self.own_rows(benchmark):
                peers = [
                    f"{name} {duration(peer['seconds'])}{mark(own, peer)}"
                    for program, name in PEER_NAMES.items()
                    if (peer := self.peer(benchmark, graph, program))
                ]
                yield [
                    title.format(graph),
                    number(own["file_bytes"] / 1e6),
                    f"auto: {chosen_device(own)}" if device == "auto" else device,
                    f"**{duration(own['seconds'])}**",
                    number(own["resident_bytes"] / 1e6),
                    "; ".join(peers),
                    self.machine(own),
                ]

    def searches(self, device: str) -> Iterator[tuple[list[str], Figures, list[Figures]]]:
        """The first cells of each row of exact search, with kinhop's figures and its peers'."""
        peers = ["torch float32", "torch float16"] if device == "gpu" else ["numpy float32"]
        rows = sorted(self.own_rows("knn-exact"), key=lambda r: (r[2]["dimensions"], r[2]["k"]))
        for work, task, own in rows:
            workload, where = work.split()
            if where == device:
                cells = [workload, f"{own['rows']:,}", f"{own['queries']:,}", str(own["k"])]
                theirs = [self.peer("knn-exact", work, f"{peer} {task}") for peer in peers]
                yield cells, own, [peer if same_size(own, peer) else {} for peer in theirs]

    def knn_gpu_table(self) -> Table:
        yield [
            *SEARCH_COLUMNS,
            "PyTorch float32, ms (recall)",
            "PyTorch float16, ms (recall)",
            "kinhop, ms",
            "Speed-up over float32",
            "Host to host, ms",
            "Machine",
        ]
        for cells, own, peers in self.searches("gpu"):
            times = [*(recall_cell(own, peer) for peer in peers), number(own["ms"])]
            gain = speed_up(own, peers[0], "ms")
            yield [*cells, *times, gain, number(own["host_ms"]), self.machine(own)]

    def knn_cpu_table(self) -> Table:
        yield [
            *SEARCH_COLUMNS,
            "NumPy, ms (recall)",
            "Its products alone, ms",
            "kinhop, ms",
            "Speed-up",
            "Machine",
        ]
        for cells, own, (peer,) in self.searches("cpu"):
            times = [recall_cell(own, peer), peer_cell(own, peer, "product_ms"), number(own["ms"])]
            yield [*cells, *times, speed_up(own, peer, "ms"), self.machine(own)]

    def speed_ups(
        self, benchmark: str, peer_program: str, figure: str
    ) -> dict[str, dict[str, float]]:
        """By precision and then graph. `peer_program` has a place for the precision."""
        ratios: dict[str, dict[str, float]] = {}
        for graph, precision, own in self.own_rows(benchmark):
            peer = self.peer(benchmark, graph, peer_program.format(precision))
            if figure in peer:
                ratios.setdefault(precision, {})[graph] = peer[figure] / own[figure]
        return ratios


def markdown(table: Table) -> str:
    header, *rows = table
    if not rows:
        return "Not measured yet."
    lines = [header, ["---"] * len(header), *rows]
    text = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    return f"{text}\n\n{APART_NOTE}" if APART in text else text


def plot(ratios: dict[str, dict[str, float]], title: str, path: Path) -> str:
    """Draws a bar a graph and precision; returns the Markdown that shows the picture."""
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
    # With text kept as text and fixed ids, the file is small and changes only with the figures.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "kinhop"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
    return f"![{title}]({path.name})"


def render(results: Results, page: Path) -> None:
    report = Report(results)
    parts = {
        "machines": markdown(report.machine_table()),
        "pagerank-gpu": markdown(report.gpu_table()),
        "pagerank-cpu": markdown(report.cpu_table()),
        "convergence": markdown(report.convergence_table()),
        "build": markdown(report.build_table()),
        "load": markdown(report.load_table()),
        "knn-gpu": markdown(report.knn_gpu_table()),
        "knn-cpu": markdown(report.knn_cpu_table()),
        "pagerank-gpu-plot": plot(
            report.speed_ups("pagerank-gpu", "cusparse {}", "step_ms"),
            "Speed of a whole step, in multiples of cuSPARSE's product",
            page.with_name("pagerank-gpu.svg"),
        ),
        "pagerank-cpu-plot": plot(
            report.speed_ups("pagerank-cpu", "gap float32", "ms"),
            "Speed to the same tolerance, in multiples of GAP's",
            page.with_name("pagerank-cpu.svg"),
        ),
    }
    page.write_text(
        re.sub(
            r"<!-- ([a-z-]+) -->\n.*?<!-- end -->",
            lambda found: f"<!-- {found[1]} -->\n{parts[found[1]]}\n<!-- end -->",
            page.read_text(),
            flags=re.DOTALL,
        )
    )
