"""The formats with one tuple a line: pairs, probase and webisagraph."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from taxolake.lake.table import LONG, TEXT, array
from taxolake.sources.isa_block import MAX_FREQUENCY, ParsedBlock, string_array
from taxolake.sources.terms import normalise_term, unquoted

_COUNT_PATTERN = rf"^\+?0*\d{{1,{len(str(MAX_FREQUENCY))}}}(\.0{{1,2}})?$"  # 1.000 might mean a thousand


@dataclass(frozen=True)
class LineFormat:
    separator: str
    columns: tuple[str, ...]
    required: int

    @property
    def layout(self) -> str:
        return self.separator.replace("\t", "<TAB>").join(self.columns)

    def parse(self, block: bytes) -> ParsedBlock:
        """`block` is valid UTF-8 and ends with a line feed."""
        ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
        texts = pc.ascii_rtrim_whitespace(string_array(np.append(0, ends).astype(np.int32), block))
        if b'"' in block:
            quoting = pc.match_substring(texts, '"')
            plain = [unquoted(text, self.separator) for text in texts.filter(quoting).to_pylist()]
            texts = pc.replace_with_mask(texts, quoting, pa.array(plain, TEXT))
        is_row = pc.binary_length(texts).to_numpy() > 0
        first = is_row.argmax()
        has_header = self._is_header(texts[first].as_py())
        is_row[first] &= not has_header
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
        return ParsedBlock(pa.table(tuples), len(texts), int(is_row.sum()), broken, has_header)

    def _is_header(self, text: str) -> bool:
        """The format's own column names, in its own order; any other header is a broken row."""
        names = [normalise_term(name) for name in text.split(self.separator)]
        return tuple(names[:2]) == self.columns[:2] and not any(character.isdigit() for character in text)


LINE_FORMATS = {
    "pairs": LineFormat("\t", ("hyponym", "hypernym", "count"), required=2),
    "probase": LineFormat("\t", ("hypernym", "hyponym", "count"), required=3),
    "webisagraph": LineFormat("~#@~", ("hyponym", "hypernym"), required=2),
}
