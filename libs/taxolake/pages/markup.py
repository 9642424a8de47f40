"""Building blocks of the page. Whatever is not `Html` is escaped, so users' text stays text."""

import html
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from string import Template

from taxolake.text.normalise import FIELD_SEPARATOR


class Html(str):
    """Markup that is safe as it is."""


def tag(name: str, *children: object, **attributes: object) -> Html:
    """In an attribute's name `_` stands for `-`, or for nothing at the end: `class_`, `text_anchor`."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"' for key, value in attributes.items()
    )
    return Html(f"<{name}{written}>{join(children)}</{name}>")


def join(children: Iterable[object]) -> Html:
    return Html("".join(child if isinstance(child, Html) else html.escape(shown(child)) for child in children))


def shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else str(value).replace(FIELD_SEPARATOR, " | ")


def page(title: str, parts: Iterable[Html]) -> str:
    template = Template(resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    return template.substitute(title=html.escape(title), body=join(parts))


def section(heading: str, explanation: str, *content: Html) -> Html:
    return tag("section", tag("h2", heading), tag("p", explanation), *content)


def side_by_side(*parts: Html) -> Html:
    return tag("div", *parts, class_="row")


def figures(values: Mapping[str, object]) -> Html:
    return side_by_side(
        *(tag("div", tag("b", value), tag("span", name), class_="figure") for name, value in values.items())
    )


def meter(score: float) -> Html:
    return join([tag("meter", value=f"{score:.3f}", low=0.5, high=0.8, optimum=1), score])


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> Html:
    """The first `text_columns` are aligned left, and the others right."""

    def line(cell: str, values: Sequence[object]) -> Html:
        return tag("tr", *(tag(cell, value, class_="number" * (at >= text_columns)) for at, value in enumerate(values)))

    return tag("table", line("th", headings), *(line("td", row) for row in rows))
