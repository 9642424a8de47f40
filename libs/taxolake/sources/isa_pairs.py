"""The formats with one tuple a line: pairs, probase and webisagraph."""

import csv
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from taxolake.lake.table import LONG, TEXT, array
from taxolake.sources.delimited import MAX_LINES_ABOVE_HEADER
from taxolake.sources.isa_block import MAX_FREQUENCY, ParsedBlock, string_array
from taxolake.sources.terms import normalise_term, unquoted

_COUNT_PATTERN = rf"^\+?0*\d{{1,{len(str(MAX_FREQUENCY))}}}(\.0{{1,2}})?$"  # 1.000 might mean a thousand
SAMPLE_BYTES = 2**16


@dataclass(frozen=True)
class LineFormat:
    separator: str
    columns: tuple[str, ...]
    required: int
    csv_separator: str | None = None
    """What a file that was saved as CSV has instead of `separator`."""

    @property
    def layout(self) -> str:
        return self.separator.replace("\t", "<TAB>").join(self.columns)

    def as_saved_in(self, block: bytes) -> Self:
        """For a file that starts with this block: it may be CSV, and its header may name the terms the other way."""
        saved, sample = self, block[:SAMPLE_BYTES] + b"\n"
        if self.separator == "\t" and b"\t" not in block:
            lines = [line for line in sample.split(b"\n") if line.strip()]
            # Terms hold commas more often than semicolons.
            usual = (mark for mark in ";," if 2 * sum(mark.encode() in line for line in lines) > len(lines))
            saved = replace(self, csv_separator=next(usual, None))
        swapped = replace(saved, columns=(self.columns[1], self.columns[0], *self.columns[2:]))
        return swapped if swapped._below_header(swapped._lines(sample.decode(errors="ignore").encode())) else saved

    def parse(self, block: bytes) -> ParsedBlock:
        """`block` is valid UTF-8 and ends with a line feed."""
        texts = self._lines(block)
        is_row, first = pc.binary_length(texts).to_numpy() > 0, self._below_header(texts)
        is_row[:first] = False
        fields = pc.split_pattern(texts, self.separator)
        starts, widths, values = fields.offsets.to_numpy()[:-1], np.diff(fields.offsets.to_numpy()), fields.values
        fits = is_row & (widths >= self.required) & (widths <= len(self.columns))
        broken = {
            line: f"{widths[line]} fields, where {self.layout} was expected"
            for line in np.flatnonzero(is_row & ~fits).tolist()
        }
        lines = np.flatnonzero(fits)
        counts = pc.ascii_trim_whitespace(values.take(pa.array(starts[lines] + 2, mask=widths[lines] < 3)))
        countable = pc.match_substring_regex(counts, _COUNT_PATTERN).fill_null(True)
        for line, count in zip(
            lines[~np.asarray(countable)], counts.filter(pc.invert(countable)).to_pylist(), strict=True
        ):
            broken[line] = f"the count {count!r:.40} is not a whole number from 0 to {MAX_FREQUENCY:,}"
        lines = lines[np.asarray(countable)]
        tuples = {
            **{name: values.take(starts[lines] + place) for place, name in enumerate(self.columns[:2])},
            "frequency": counts.filter(countable).cast(pa.float64()).cast(LONG),
            "patterns": pa.nulls(len(lines), array(TEXT)),
            "line": lines,
        }
        return ParsedBlock(pa.table(tuples), len(texts), int(is_row.sum()), broken, first > 0)

    def _lines(self, block: bytes) -> pa.Array:
        """With the format's own separator, and without a spreadsheet's quoting or padding."""
        ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
        saved = texts = pc.ascii_rtrim_whitespace(string_array(np.append(0, ends).astype(np.int32), block))
        if self.csv_separator:
            texts = pc.replace_substring(saved, self.csv_separator, self.separator)
        if b'"' in block:
            quoting = pc.match_substring(saved, '"')
            plain = [self._unquoted(text) for text in saved.filter(quoting).to_pylist()]
            texts = pc.replace_with_mask(texts, quoting, pa.array(plain, TEXT))
        return pc.ascii_rtrim_whitespace(texts) if self.csv_separator else texts

    def _unquoted(self, line: str) -> str:
        if not self.csv_separator:
            return unquoted(line, self.separator)
        try:
            return self.separator.join(next(csv.reader([line], delimiter=self.csv_separator, strict=True)))
        except csv.Error:
            return line  # as one field, it is rejected

    def _below_header(self, texts: pa.Array) -> int:
        """The line after the column names, above which may stand titles; 0 if the first row is anything else."""
        for at, text in enumerate(texts[:MAX_LINES_ABOVE_HEADER].to_pylist()):
            if self.separator in text:
                names = tuple(normalise_term(name) for name in text.split(self.separator)[:2])
                return at + 1 if names == self.columns[:2] and not any(map(str.isdigit, text)) else 0
        return 0


LINE_FORMATS = {
    "pairs": LineFormat("\t", ("hyponym", "hypernym", "count"), required=2),
    "probase": LineFormat("\t", ("hypernym", "hyponym", "count"), required=3),
    "webisagraph": LineFormat("~#@~", ("hyponym", "hypernym"), required=2),
}
