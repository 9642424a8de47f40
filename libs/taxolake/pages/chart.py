"""Charts of points and lines, as inline SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from taxolake.pages.markup import Html, shown, tag

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 520, 270, 68, 498, 12, 228
COLOURS = "#2166ac", "#d6604d"

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Axis:
    title: str
    low: float = 0
    high: float = 1
    logarithmic: bool = False

    @classmethod
    def powers_of_ten(cls, title: str, highest: float) -> "Axis":
        return cls(title, 0, max(1, math.ceil(math.log10(highest))), logarithmic=True)

    def share(self, value: float) -> float:
        return ((math.log10(value) if self.logarithmic else value) - self.low) / (self.high - self.low)

    def ticks(self) -> list[tuple[float, str]]:
        if self.logarithmic:
            return [(10**power, f"{10**power:,}" if power < 6 else f"1e{power}") for power in range(int(self.high) + 1)]
        return [(value := self.low + step * (self.high - self.low) / 5, f"{value:.0%}") for step in range(6)]


def chart(
    across: Axis,
    up: Axis,
    series: Mapping[str, Points],
    *,
    joined: bool = True,
    dots: bool = True,
    diagonal: bool = False,
) -> Html:
    def x(value: float) -> str:
        return f"{LEFT + across.share(value) * (RIGHT - LEFT):.1f}"

    def y(value: float) -> str:
        return f"{BOTTOM - up.share(value) * (BOTTOM - TOP):.1f}"

    parts = [
        tag("text", across.title, x=(LEFT + RIGHT) / 2, y=HEIGHT - 4, text_anchor="middle"),
        tag("text", up.title, transform=f"translate(12 {(TOP + BOTTOM) / 2}) rotate(-90)", text_anchor="middle"),
    ]
    for value, label in across.ticks():
        parts += [
            tag("line", x1=x(value), x2=x(value), y1=TOP, y2=BOTTOM),
            tag("text", label, x=x(value), y=BOTTOM + 16, text_anchor="middle"),
        ]
    for value, label in up.ticks():
        parts += [
            tag("line", x1=LEFT, x2=RIGHT, y1=y(value), y2=y(value)),
            tag("text", label, x=LEFT - 6, y=y(value), dy=4, text_anchor="end"),
        ]
    if diagonal:
        parts.append(tag("path", d=f"M{LEFT} {BOTTOM}L{RIGHT} {TOP}", stroke="#8a97a5", stroke_dasharray="4 4"))
    for at, ((name, points), colour) in enumerate(zip(series.items(), COLOURS, strict=False)):
        if joined:
            parts.append(
                tag(
                    "polyline",
                    points=" ".join(f"{x(a)},{y(b)}" for a, b in points),
                    fill="none",
                    stroke=colour,
                    stroke_width=2,
                )
            )
        if dots:
            parts += [
                tag("circle", tag("title", f"{shown(a)}: {shown(b)}"), cx=x(a), cy=y(b), r=3, fill=colour, opacity=0.8)
                for a, b in points
            ]
        if len(series) > 1:
            parts.append(tag("text", f"● {name}", x=RIGHT - 110, y=TOP + 18 * (at + 1), style=f"fill:{colour}"))
    label = tag("title", f"{up.title} against {across.title}")
    return tag("svg", label, *parts, viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", class_="chart")
