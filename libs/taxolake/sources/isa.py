"""One shard of is-a tuples, in any format, as blocks of rows for `isa_tuples` and `rejected_rows`."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from taxolake.errors import TaxolakeError
from taxolake.lake.tables.graph import ISA_TUPLES
from taxolake.lake.tables.operations import REJECTED_ROWS
from taxolake.sources.isa_block import ParsedBlock, string_array
from taxolake.sources.isa_pairs import LINE_FORMATS
from taxolake.sources.isa_text import line_blocks
from taxolake.sources.terms import normalise_terms
from taxolake.sources.webisadb import parse_webisadb

FORMATS = ("webisadb", *LINE_FORMATS)
MAX_RAW_CHARACTERS = 2**20


@dataclass(frozen=True)
class Block:
    tuples: pa.Table
    rejected: pa.Table
    rows: int
    """Rows read. A WebIsADb row holds several tuples."""


def read_shard(stream: io.BufferedReader, name: str, format: str, encoding: str = "utf-8") -> Iterator[Block]:
    """A broken row is rejected whole. A shard that is cut short, or in another format, is an error."""
    first_line, recognised = 1, False
    parse: Callable[[bytes], ParsedBlock] = parse_webisadb
    for block in line_blocks(stream, name, encoding):
        ends_in_mid_line = not block.endswith(b"\n")
        valid, broken = _without_invalid_lines(block + b"\n" * ends_in_mid_line)
        if first_line == 1 and format in LINE_FORMATS:
            parse = LINE_FORMATS[format].as_saved_in(valid).parse
        parsed = parse(valid)
        rows = parsed.rows + len(broken)
        broken |= parsed.broken
        if format == "webisadb" and ends_in_mid_line and parsed.lines - 1 in broken:
            raise TaxolakeError(f"{name} is truncated: it ends in the middle of line {first_line + parsed.lines - 1}.")
        tuples = _spelled(parsed.tuples, broken)
        recognised |= parsed.has_header or len(tuples) > 0
        if broken and not recognised:
            line = min(broken)
            raise TaxolakeError(f"{name} has no row in the {format} format. Line {first_line + line}: {broken[line]}.")
        yield Block(tuples, _rejected(block, name, first_line, broken), rows)
        first_line += parsed.lines
    if format == "webisadb" and not recognised:
        raise TaxolakeError(f"{name} is truncated: it has not even a header.")


def _without_invalid_lines(block: bytes) -> tuple[bytes, dict[int, str]]:
    """The block with each line that is not UTF-8 left blank, and the reason for each."""
    try:
        string_array(np.array([0, len(block)], np.int32), block).validate(full=True)
    except pa.ArrowInvalid:
        lines = block.split(b"\n")
        invalid = {place for place, line in enumerate(lines) if line.decode(errors="ignore").encode() != line}
        valid = b"\n".join(b"" if place in invalid else line for place, line in enumerate(lines))
        return valid, dict.fromkeys(invalid, "not UTF-8; name the file's encoding, such as --encoding cp1252")
    return block, {}


def _spelled(tuples: pa.Table, broken: dict[int, str]) -> pa.Table:
    """The tuples with normalised terms. A line with a blank term goes into `broken` instead."""
    terms = {name: normalise_terms(tuples[name].combine_chunks()) for name in ("hyponym", "hypernym")}
    spelled = pa.table(terms | {name: tuples[name] for name in ("frequency", "patterns")}, ISA_TUPLES.file_schema)
    blank = tuples["line"].filter(pc.or_(*(pc.equal(column, "") for column in terms.values()))).unique()
    if not len(blank):
        return spelled
    broken.update(dict.fromkeys(blank.to_pylist(), "a blank term"))
    return spelled.filter(pc.invert(pc.is_in(tuples["line"], blank)))


def _rejected(block: bytes, name: str, first_line: int, broken: dict[int, str]) -> pa.Table:
    lines = block.split(b"\n") if broken else []
    rows = [
        {
            "source": name,
            "line": first_line + line,
            "reason": reason,
            "raw": lines[line].decode(errors="backslashreplace").removesuffix("\r")[:MAX_RAW_CHARACTERS],
        }
        for line, reason in sorted(broken.items())
    ]
    return pa.Table.from_pylist(rows, REJECTED_ROWS.file_schema)
