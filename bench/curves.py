"""Recall against speed: the curve of a sweep over beams, and rates read off it."""

from __future__ import annotations

from results import Figures

Curve = list[tuple[float, float]]  # recall, rising, and queries a second, falling
Curves = dict[str, dict[int, dict[str, Curve]]]  # by workload, k and program


def rate(figures: Figures, time: str = "ms") -> float:
    return float(1000 * figures["queries"] / figures[time])


def curve_of(sweep: Figures, time: str = "ms") -> Curve:
    """Leaves out each point that another beats in both recall and speed."""
    rates = (1000 * sweep["queries"] / ms for ms in sweep.get(time, ()))
    curve: Curve = []
    for recall, speed in sorted(zip(sweep.get("recalls", ()), rates, strict=True), reverse=True):
        if not curve or speed > curve[-1][1]:
            curve.append((recall, speed))
    return curve[::-1]


def rate_at(curve: Curve, recall: float) -> float | None:
    """Interpolates the rate's logarithm between two points, and never extrapolates."""
    for place, (reached, speed) in enumerate(curve):
        if reached >= recall:
            if place == 0:
                return speed
            lower, faster = curve[place - 1]
            return float(faster * (speed / faster) ** ((recall - lower) / (reached - lower)))
    return None
