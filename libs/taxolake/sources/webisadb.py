"""The WebIsADb dump: CSV rows whose last field is a JSON array with one element a tuple."""

import csv
import json
from typing import Any

import numpy as np
import pyarrow as pa

from taxolake.lake.table import LONG, TEXT, array
from taxolake.sources.isa_block import MAX_FREQUENCY, ParsedBlock, string_array
from taxolake.sources.webisadb_scan import room_for, scan_rows

HEADER = ["_id", "instance", "class", "frequency", "pidspread", "pldspread", "modifications"]
MAX_LINES_IN_A_ROW = 50
_SCANNED = pa.schema({"hyponym": TEXT, "hypernym": TEXT, "patterns": TEXT, "frequency": LONG, "line": LONG})

Tuple = tuple[str, str, str, int]


class _BrokenRowError(Exception):
    pass


def parse_webisadb(block: bytes) -> ParsedBlock:
    """`block` is valid UTF-8 and ends with a line feed."""
    out = room_for(len(block))
    count, lines, declined = scan_rows(np.frombuffer(block, np.uint8), out)
    texts = [string_array(out.offsets[column, : count + 1], out.text[column]) for column in range(3)]
    scanned = pa.table([*texts, out.frequencies[:count], out.lines[:count]], schema=_SCANNED)
    parsed = ParsedBlock(scanned, lines, lines - len(declined))
    others = _parse_declined({line: block[start:end].decode() for line, start, end in declined}, parsed)
    tuples = pa.concat_tables([scanned, pa.Table.from_pylist(others, _SCANNED)]) if others else scanned
    parsed.tuples = tuples.set_column(2, "patterns", _split_patterns(tuples["patterns"].combine_chunks()))
    return parsed


def _split_patterns(lists: pa.StringArray) -> pa.ListArray:
    """Few lists are distinct, so each is split once."""
    coded = lists.dictionary_encode()
    split = [text.lower().replace(";", " ").split() for text in coded.dictionary.to_pylist()]
    return pa.array(split, array(TEXT)).take(coded.indices)


def _parse_declined(texts: dict[int, str], parsed: ParsedBlock) -> list[dict[str, Any]]:
    """The tuples of the lines that the scan left. Counts those rows in `parsed`, and notes the broken ones."""
    tuples, taken = [], -1
    for line, text in texts.items():
        if line <= taken or not text.strip(" \t\r,"):
            continue
        if [name.strip('\ufeff" \r').lower() for name in text.split(",")] == HEADER:
            parsed.has_header = True
            continue
        parsed.rows += 1
        try:
            found = parse_row(text)
        except _BrokenRowError as error:
            found, taken = _parse_continued(texts, line)
            if not found:
                parsed.broken[line] = str(error)
        tuples += [dict(zip(_SCANNED.names, (*values, line), strict=True)) for values in found]
    return tuples


def _parse_continued(texts: dict[int, str], first: int) -> tuple[list[Tuple], int]:
    """A row with line breaks inside quotes, and its last line. A stray quote never swallows the rows after it."""
    text, last = texts[first], first
    while text.count('"') % 2 and last + 1 in texts and last - first < MAX_LINES_IN_A_ROW:
        last += 1
        text += "\n" + texts[last]
    try:
        return parse_row(text), last
    except _BrokenRowError:
        return [], first


def parse_row(text: str) -> list[Tuple]:
    """One row by the standard parsers: the definition that the scan must agree with."""
    if len(text) > csv.field_size_limit():
        csv.field_size_limit(len(text))
    try:
        fields = next(csv.reader([text], strict=True))
    except csv.Error as error:
        raise _BrokenRowError(f"not a CSV row: {error}") from error
    if len(fields) != len(HEADER):
        raise _BrokenRowError(f"{len(fields)} comma-separated fields, not {len(HEADER)}")
    try:
        modifications = json.loads(fields[-1], strict=False)
    except (ValueError, RecursionError) as error:
        raise _BrokenRowError(f"modifications is not JSON: {error}") from error
    if not (modifications and isinstance(modifications, list) and all(isinstance(m, dict) for m in modifications)):
        raise _BrokenRowError("modifications is not a list of one or more objects")
    return [
        (
            _joined(tuple_.get("ipremod"), fields[1], tuple_.get("ipostmod")),
            _joined(tuple_.get("cpremod"), fields[2], tuple_.get("cpostmod")),
            _joined(tuple_.get("pids")),
            _frequency(tuple_.get("frequency")),
        )
        for tuple_ in modifications
    ]


def _joined(*parts: Any) -> str:
    try:
        return b" ".join(part.encode() for part in parts if part not in (None, "")).decode()
    except (AttributeError, UnicodeError) as error:
        raise _BrokenRowError("a modifier or pids is not text") from error


def _frequency(value: Any) -> int:
    if type(value) not in (int, float) or not 0 <= value <= MAX_FREQUENCY or value % 1:
        raise _BrokenRowError(f"the frequency {value!r:.40} is not a whole number from 0 to {MAX_FREQUENCY:,}")
    return int(value)
