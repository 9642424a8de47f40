"""A term's two subgraphs as SVG, with their components coloured.

Five columns: siblings, hypernyms, the term, hyponyms, co-parents. A large subgraph is drawn in part, but its colours
and counts come from all of it.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from taxolake.graph.built import BuiltGraph
from taxolake.graph.contraction import contract
from taxolake.graph.lookup import OTHER_END, edges_where, first_rows, without

MAX_ANCHORS, MAX_OTHERS = 12, 24
FIRST_GROUP_TURNS = 4  # so that many stray components do not crowd out the main one
COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#b8860b",
    "#56b4e9",
    "#7b3294",
    "#8c510a",
    "#e7298a",
    "#5a8f00",
    "#444444",
    "#b2182b",
)
BOX_WIDTH, BOX_HEIGHT, COLUMN_STEP, ROW_STEP, MARGIN, TOP = 150, 20, 205, 26, 40, 70
MAX_LABEL = 22
WIDTH = 2 * MARGIN + 4 * COLUMN_STEP + BOX_WIDTH


@dataclass(frozen=True)
class _Side:
    anchors: list[str]
    others: list[str]
    colours: dict[str, str]
    edges: list[tuple[str, str]]
    """Among the terms shown, as (hyponym, hypernym)."""
    caption: str


def draw_neighbourhood(graph: BuiltGraph, term: str) -> str:
    left, right = _side(graph, term, "hyponym"), _side(graph, term, "hypernym")
    rows = max(1, *(len(terms) for side in (left, right) for terms in (side.anchors, side.others)))
    height, centre = TOP + rows * ROW_STEP + 10, (_x(2), _y(0, 1, rows))
    titles = ("siblings", "hypernyms", "", "hyponyms", "co-parents")
    parts = [
        f"<title>{_text(term)}</title>",
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        *(
            f'<text x="{_x(column)}" y="{TOP - 22}" font-weight="bold">{title}</text>'
            for column, title in enumerate(titles)
        ),
        *_draw_side(left, 1, 0, rows, centre),
        *_draw_side(right, 3, 4, rows, centre),
        _box(term, centre, "black"),
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img" font-family="sans-serif" '
        f'font-size="12" text-anchor="middle">{"".join(parts)}</svg>'
    )


def _side(graph: BuiltGraph, term: str, own_end: str) -> _Side:
    far_end = OTHER_END[own_end]
    direct = edges_where(graph, **{own_end: [term]})
    if not len(direct):
        return _Side([], [], {}, [], f"no {far_end}s")
    hanging = without(edges_where(graph, **{far_end: direct[far_end]}), own_end, [term])
    members = pa.chunked_array(direct[far_end].chunks + hanging[own_end].chunks).unique()
    induced = edges_where(graph, hyponym=members, hypernym=members).select(["hyponym", "hypernym"])
    loops = pa.table({"hyponym": members, "hypernym": members})  # so that a term with no edge here is a piece too
    whole = contract(pa.concat_tables([induced, loops]))
    ranked = first_rows(pa.table({"term": direct[far_end], "frequency": direct["frequency"]}), "frequency", len(direct))
    anchors = _in_turns(ranked["term"].to_pylist(), _pieces_of(whole.terms, ranked["term"]), MAX_ANCHORS)
    hanging = without(hanging.filter(pc.is_in(hanging[far_end], pa.array(anchors))), own_end, direct[far_end])
    hanging = hanging.sort_by([("frequency", "descending"), (own_end, "ascending"), (far_end, "ascending")])
    others = _in_turns(
        hanging[own_end].to_pylist(), [anchors.index(anchor) for anchor in hanging[far_end].to_pylist()], MAX_OTHERS
    )
    shown = pa.array(anchors + others)
    pieces = _pieces_of(whole.terms, shown)
    palette = dict(zip(dict.fromkeys(pieces), COLOURS, strict=False))
    drawn = induced.filter(pc.field("hyponym").isin(shown) & pc.field("hypernym").isin(shown))
    counts = {"component": len(whole.pieces), "term": len(members), "edge": len(induced)}
    caption = ", ".join(f"{count:,} {name}{'s' * (count != 1)}" for name, count in counts.items())
    return _Side(
        anchors,
        others,
        {name: palette[piece] for name, piece in zip(anchors + others, pieces, strict=True)},
        sorted(zip(*drawn.to_pydict().values(), strict=True)),
        caption + f" ({len(shown)} terms shown)" * (len(shown) < len(members)),
    )


def _pieces_of(pieces: pa.Table, terms: pa.Array | pa.ChunkedArray) -> list[int]:
    return pieces["piece"].take(pc.index_in(terms.cast(pa.large_string()), pieces["term"].combine_chunks())).to_pylist()


def _in_turns(terms: list[str], groups: list[int], most: int) -> list[str]:
    """Up to `most` distinct terms, each group giving its next best in turn; then listed group by group."""
    taken: dict[int, int] = {}
    rank: dict[int, int] = {}
    turns = {}
    for term, group in zip(terms, groups, strict=True):
        if term not in turns and taken.get(group, 0) < most:
            taken[group] = taken.get(group, 0) + 1
            place = rank.setdefault(group, len(rank))
            turns[term] = taken[group] / (1 if place else FIRST_GROUP_TURNS), place
    return sorted(sorted(turns, key=turns.__getitem__)[:most], key=lambda term: turns[term][::-1])


def _draw_side(side: _Side, anchor_column: int, other_column: int, rows: int, centre: tuple[int, int]) -> Iterator[str]:
    places = {
        term: (_x(column), _y(row, len(terms), rows))
        for column, terms in ((anchor_column, side.anchors), (other_column, side.others))
        for row, term in enumerate(terms)
    }
    yield f'<text x="{(_x(anchor_column) + _x(other_column)) // 2}" y="20">{side.caption}</text>'
    yield from (_line(places[anchor], centre, "#888888", 'stroke-dasharray="4 3"') for anchor in side.anchors)
    yield from (_line(places[one], places[other], side.colours[one], 'opacity="0.5"') for one, other in side.edges)
    yield from (_box(term, place, side.colours[term]) for term, place in places.items())


def _x(column: int) -> int:
    return MARGIN + BOX_WIDTH // 2 + column * COLUMN_STEP


def _y(row: int, count: int, rows: int) -> int:
    """A column's `count` terms are spread over the height of the longest column."""
    return TOP + round((row + 0.5) * rows * ROW_STEP / count) - BOX_HEIGHT // 2


def _line(one: tuple[int, int], other: tuple[int, int], colour: str, style: str) -> str:
    (x1, y1), (x2, y2) = sorted([one, other])
    if x1 == x2:  # an arc beside the column, on the side away from the term
        away = 1 if x1 > WIDTH / 2 else -1
        x = x1 + away * BOX_WIDTH // 2
        shape = f"M{x} {y1}Q{x + away * min(2 * MARGIN - 10, 15 + (y2 - y1) // 5)} {(y1 + y2) // 2} {x} {y2}"
    else:
        shape = f"M{x1 + BOX_WIDTH // 2} {y1}L{x2 - BOX_WIDTH // 2} {y2}"
    return f'<path d="{shape}" fill="none" stroke="{colour}" {style}/>'


def _box(term: str, place: tuple[int, int], colour: str) -> str:
    (x, y), label = place, term if len(term) <= MAX_LABEL else term[: MAX_LABEL - 1] + "…"
    return (
        f'<g><title>{_text(term)}</title><rect x="{x - BOX_WIDTH // 2}" y="{y - BOX_HEIGHT // 2}" width="{BOX_WIDTH}" '
        f'height="{BOX_HEIGHT}" rx="6" fill="{colour}" fill-opacity="0.15" stroke="{colour}"/>'
        f'<text x="{x}" y="{y + 4}">{_text(label)}</text></g>'
    )


def _text(text: str) -> str:
    """XML has no way to write control characters."""
    return html.escape(re.sub("[\x00-\x1f\ufffe\uffff]", "\ufffd", text))
