"""The report on a classifier."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.hierarchy.metrics import Tally
from taxolake.pages.chart import Axis, chart
from taxolake.pages.markup import Html, figures, join, meter, section, side_by_side, table, tag

MAX_TREES, MAX_CATEGORIES, EXAMPLE_CHARACTERS = 12, 5000, 140
POINT_ROWS = 15


@dataclass(frozen=True)
class ModelFindings:
    model: str
    description: str
    multi_label: bool
    hierarchy: Hierarchy
    tally: Tally
    confusions: list[dict[str, Any]]
    """`truth`, `path`, `rows` and `examples`, the commonest first."""


def model_page(found: ModelFindings) -> list[Html]:
    hierarchy, tally, overall = found.hierarchy, found.tally, found.tally.overall(found.multi_label)
    main = "micro" if found.multi_label else "weighted"
    categories = {row["category"]: row for row in tally.by_category(hierarchy)}
    levels = [
        [row["level"], row["support"], row["macro_f1"], meter(row[f"{main}_f1"])]
        for row in tally.by_level(hierarchy, found.multi_label)
    ]
    trees = sorted((row for row in categories.values() if row["level"] == 1), key=lambda row: -row["support"])[
        :MAX_TREES
    ]
    by_tree = [[hierarchy.names[hierarchy.index[row["category"]]], row["support"], meter(row["f1"])] for row in trees]
    headline = {
        f"{main} F1": overall[f"{main}_f1"],
        "macro F1": overall["macro_f1"],
        "accuracy": overall["accuracy"],
        "hierarchical F1": overall["hierarchical_f1"],
        "calibration error": overall["calibration_error"],
    }
    return [
        tag("h1", f"Model {found.model}"),
        tag("p", found.description),
        figures(headline),
        side_by_side(_calibration(tally), _precision_and_coverage(tally)),
        side_by_side(
            section(
                "By level", "Level 1 is the top.", table(["Level", "Labels", "Macro F1", f"{main.title()} F1"], levels)
            ),
            section(
                "By tree",
                "Whether rows land in the right tree, for the largest trees.",
                table(["Tree", "Rows", "F1"], by_tree),
            ),
        ),
        _confusions(found),
        section(
            "Categories",
            "Open a category to see its children. Each counts the rows below it too.",
            _tree(hierarchy, categories),
        ),
    ]


def _calibration(tally: Tally) -> Html:
    # A point of a few rows is noise, so bins are joined until each has enough.
    points, pending = [], np.zeros(3)
    for fine in tally.bins.T[::-1].reshape(20, -1, 3).sum(axis=1):
        if (pending := pending + fine)[0] >= min(POINT_ROWS, tally.rows[0]):
            points.append((pending[1] / pending[0], pending[2] / pending[0]))
            pending = np.zeros(3)
    drawn = chart(Axis("Confidence"), Axis("Right"), {"": points}, diagonal=True)
    return section("Calibration", "On the dashed line, a confidence of 80% is right 80% of the time.", drawn)


def _precision_and_coverage(tally: Tally) -> Html:
    rows, _, right = np.cumsum(tally.bins[:, ::-1][:, tally.bins[0, ::-1] > 0], axis=1)
    lowest = min(0.95, math.floor((right / rows).min() * 20) / 20)
    points = list(zip(rows / rows[-1], right / rows, strict=True))
    drawn = chart(
        Axis("Rows accepted"), Axis("Right among them", lowest), {"": [(0, points[0][1]), *points]}, dots=False
    )
    return section("Precision against coverage", "Accepting rows from the most confident down.", drawn)


def _confusions(found: ModelFindings) -> Html:
    def line(row: dict[str, Any]) -> list[object]:
        examples = (tag("div", text[:EXAMPLE_CHARACTERS], class_="example") for text in row["examples"])
        return [row["truth"], found.hierarchy.names[found.hierarchy.index[row["path"]]], join(examples), row["rows"]]

    listed = table(["Category", "Taken for", "Examples", "Rows"], map(line, found.confusions), text_columns=3)
    explanation = "Often a sign of overlapping categories or of wrong labels." if found.confusions else "None."
    return section("Most confused siblings", explanation, *([listed] if found.confusions else []))


def _tree(hierarchy: Hierarchy, categories: dict[str, dict[str, Any]]) -> Html:
    largest = sorted(categories, key=lambda key: (-categories[key]["support"], categories[key]["level"]))[
        :MAX_CATEGORIES
    ]
    rank, children = {hierarchy.index[key]: at for at, key in enumerate(largest)}, hierarchy.tree().children

    def scores(*values: object) -> Html:
        return tag("span", *(tag("span", value) for value in values), class_="scores")

    def below(parent: int) -> list[Html]:
        return [
            branch(node)
            for node in sorted((child for child in children[parent] if child in rank), key=rank.__getitem__)
        ]

    def branch(node: int) -> Html:
        row, inner = categories[hierarchy.keys[node]], below(node)
        line = hierarchy.names[node], scores(row["support"], row["precision"], row["recall"], meter(row["f1"]))
        return tag("details", tag("summary", *line), *inner) if inner else tag("div", *line, class_="leaf")

    cut = [tag("p", f"These are the {MAX_CATEGORIES:,} largest. The table metrics has all.")] * (
        len(categories) > MAX_CATEGORIES
    )
    return join(
        [tag("div", scores("Rows", "Precision", "Recall", "F1"), class_="leaf example"), *below(hierarchy.root), *cut]
    )
