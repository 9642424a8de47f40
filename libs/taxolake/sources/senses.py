"""Sense inventories: WordNet's index.noun, DBpedia's disambiguations and labels, or a plain list."""

import itertools
import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

import pyarrow as pa

from taxolake.errors import TaxolakeError
from taxolake.lake.folder import Folder
from taxolake.lake.table import BOOL, TEXT
from taxolake.sources.isa_text import text_lines
from taxolake.sources.terms import normalise_term, unquoted

SENSES = pa.schema({"inventory": TEXT, "term": TEXT, "polysemous": BOOL})
BATCH_ROWS = 500_000

_WORDNET = re.compile(r"(\S+) ([nvar]) (\d+) \d+ ")
_TRIPLE = re.compile(r"<[^>]*?/resource/([^>]+)>\s+<([^>]+)>\s")
_LISTED = re.compile(r"([^\t]+)\t *(0*[1-9]\d{0,8})(?:\.0{1,2})?$")
_HEADER = re.compile(r"[^\t]+\t\D*(sense|count|meaning|number)\D*", re.IGNORECASE)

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
    inventory, may_be_header = "", True
    for number, text in lines:
        line = unquoted(text) if '"' in text else text
        if "\t" not in line and line.startswith(("  ", "#")):  # WordNet's licence, Turtle's comments
            continue
        inventory = inventory or next((kind for kind, (form, _) in _FORMATS.items() if form.match(line)), "")
        if inventory and (match := _FORMATS[inventory][0].match(line)):
            if entry := _FORMATS[inventory][1](match):
                yield inventory, normalise_term(entry[0]), entry[1]
        elif not (may_be_header and _HEADER.fullmatch(line)):
            expected = _LAYOUTS[inventory] if inventory else "; or ".join(_LAYOUTS.values())
            raise TaxolakeError(f"{name}, line {number}: {line[:80]!r} does not fit {expected}.")
        may_be_header = False


def _dbpedia(match: re.Match[str]) -> Entry:
    title = unquote(match[1])
    ambiguous = match[2].endswith("/wikiPageDisambiguates")
    if not (ambiguous or match[2].endswith("#label")):
        return None
    return title.removesuffix("_(disambiguation)"), ambiguous or title.endswith("_(disambiguation)")


_FORMATS: dict[str, tuple[re.Pattern[str], Callable[[re.Match[str]], Entry]]] = {
    "wordnet": (_WORDNET, lambda match: (match[1], int(match[3]) > 1) if match[2] == "n" else None),
    "dbpedia": (_TRIPLE, _dbpedia),
    "list": (_LISTED, lambda match: (match[1], int(match[2]) > 1)),
}
_LAYOUTS = {
    "wordnet": "WordNet's index.noun",
    "dbpedia": "DBpedia's disambiguations or labels, one triple a line",
    "list": "a list of term<TAB>senses, with 1 or more senses",
}
