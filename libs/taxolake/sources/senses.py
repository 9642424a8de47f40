"""Sense inventories: WordNet's index.noun, DBpedia's disambiguations and labels, or a plain list."""

import itertools
import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

import pyarrow as pa

from taxolake.errors import TaxolakeError
from taxolake.lake.folder import Folder
from taxolake.lake.table import BOOL, TEXT
from taxolake.sources.delimited import MAX_LINES_ABOVE_HEADER
from taxolake.sources.isa_text import text_lines
from taxolake.sources.terms import normalise_term, unquoted

SENSES = pa.schema({"inventory": TEXT, "term": TEXT, "polysemous": BOOL})
BATCH_ROWS = 500_000

_WORDNET = re.compile(r"(\S+) ([nvar]) (\d+) \d+ ")
_TRIPLE = re.compile(r"<[^>]*?/resource/([^>]+)>\s+<([^>]+)>\s")
_LISTED = re.compile(r'([^\t]+)[\t,;] *"?(0*[1-9]\d{0,8})(?:\.0{1,2})?"?$')
_COMMENT = re.compile(r"(  |# |#(?!.*[,;]\d+$))[^\t]*")  # WordNet's licence and Turtle's comments, but not `#1,2`
_HEADER = re.compile(r"[^\t]+[\t,;]\D*(sense|count|meaning|number)\D*", re.IGNORECASE)

Entry = tuple[str, bool] | None
"""A term and whether it is polysemous; None for a line that says nothing about a noun."""


def read_senses(file: Folder, name: str, encoding: str = "utf-8") -> Iterator[pa.Table]:
    """Batches of SENSES. The first line that holds an entry decides the format, and every later one must fit it."""
    rows = _rows(text_lines(file, name, encoding), name)
    if not (batch := list(itertools.islice(rows, BATCH_ROWS))):
        raise TaxolakeError(f"{name} lists no nouns. --senses takes {'; or '.join(_LAYOUTS.values())}.")
    while batch:
        yield pa.table(list(map(list, zip(*batch, strict=True))), schema=SENSES)
        batch = list(itertools.islice(rows, BATCH_ROWS))


def _rows(lines: Iterator[tuple[int, str]], name: str) -> Iterator[tuple[str, str, bool]]:
    inventory = ""
    plain = ((number, unquoted(text) if '"' in text else text) for number, text in lines)
    for number, line in _below_header(entry for entry in plain if not _COMMENT.fullmatch(entry[1])):
        inventory = inventory or _inventory_of(line)
        if not (inventory and (match := _FORMATS[inventory][0].match(line))):
            expected = _LAYOUTS[inventory] if inventory else "; or ".join(_LAYOUTS.values())
            raise TaxolakeError(f"{name}, line {number}: {line[:80]!r} does not fit {expected}.")
        if entry := _FORMATS[inventory][1](match):
            yield inventory, normalise_term(entry[0]), entry[1]


def _inventory_of(line: str) -> str:
    return next((kind for kind, (form, _) in _FORMATS.items() if form.match(line)), "")


def _below_header(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Without a list's column names, and any titles above them."""
    first = list(itertools.islice(lines, MAX_LINES_ABOVE_HEADER))
    above = itertools.takewhile(lambda line: not _inventory_of(line), (line for _, line in first))
    start = max((at for at, line in enumerate(above, 1) if _HEADER.fullmatch(line)), default=0)
    return itertools.chain(first[start:], lines)


def _listed(match: re.Match[str]) -> Entry:
    term = match[1] if "\t" in match.string else re.sub(r'^"(.*)"$', lambda cell: cell[1].replace('""', '"'), match[1])
    return term, int(match[2]) > 1


def _dbpedia(match: re.Match[str]) -> Entry:
    title = unquote(match[1])
    ambiguous = match[2].endswith("/wikiPageDisambiguates")
    if not (ambiguous or match[2].endswith("#label")):
        return None
    return title.removesuffix("_(disambiguation)"), ambiguous or title.endswith("_(disambiguation)")


_FORMATS: dict[str, tuple[re.Pattern[str], Callable[[re.Match[str]], Entry]]] = {
    "wordnet": (_WORDNET, lambda match: (match[1], int(match[3]) > 1) if match[2] == "n" else None),
    "dbpedia": (_TRIPLE, _dbpedia),
    "list": (_LISTED, _listed),
}
_LAYOUTS = {
    "wordnet": "WordNet's index.noun",
    "dbpedia": "DBpedia's disambiguations or labels, one triple a line",
    "list": "a list of term<TAB>senses, with 1 or more senses",
}
