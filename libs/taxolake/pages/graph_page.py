"""The report on an is-a graph."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from taxolake.pages.chart import Axis, Points, chart
from taxolake.pages.markup import Html, figures, section, side_by_side, table, tag


@dataclass(frozen=True)
class GraphFindings:
    graph: str
    statistics: dict[str, Any]
    """Its row of `graphs`."""
    degrees: Mapping[str, Points]
    """For hypernyms and for hyponyms: each degree and the terms that have it."""
    ambiguous: list[dict[str, Any]]
    """Rows of `polysemy`, the most ambiguous first."""
    pictures: dict[str, str]
    """SVG elements by term."""


def graph_page(found: GraphFindings) -> list[Html]:
    names = {
        "nodes": "terms",
        "edges": "edges",
        "components": "components",
        "largest_component": "terms in the largest",
        "average_degree": "average degree",
    }
    points = [point for series in found.degrees.values() for point in series]
    across, up = (
        Axis.powers_of_ten(title, max((point[at] for point in points), default=1))
        for at, title in enumerate(("Degree", "Terms"))
    )
    inventory = {True: "several senses", False: "one sense", None: "not in it: an extrapolation"}
    terms = [[row["term"], inventory[row["polysemous"]], row["probability"]] for row in found.ambiguous]
    listed = table(["Term", "The sense inventory says", "Probability"], terms, text_columns=2)
    explanation = "By the polysemy model." if terms else "Run `polysemy train` and `polysemy score` to list them."
    neighbourhood = "Colours are the neighbourhood's components: separate ones suggest separate senses."
    pictures = [
        tag("details", tag("summary", term), Html(picture), **({} if at else {"open": ""}))
        for at, (term, picture) in enumerate(found.pictures.items())
    ]
    return [
        tag("h1", f"Graph {found.graph}"),
        tag("p", f"Is-a pairs seen at least {found.statistics['min_frequency']} times."),
        figures({label: found.statistics[name] for name, label in names.items()}),
        side_by_side(
            section(
                "Degree distribution",
                "How many terms have each number of neighbours.",
                chart(across, up, found.degrees, joined=False),
            ),
            section("Most ambiguous terms", explanation, *([listed] if terms else [])),
        ),
        *([section("Their neighbourhoods", neighbourhood, *pictures)] if pictures else []),
    ]
