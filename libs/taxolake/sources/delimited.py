"""CSV and TSV as people save them: finding the separator and the header, then reading the rows."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import SEPARATOR
from taxolake.sources.catalog_columns import CatalogOptions, count_known, has_columns
from taxolake.sources.text_file import MAX_LINE_BYTES, InputFile

SEPARATORS = "\t,;|"
SAMPLE_LINES, SAMPLE_LINE_CHARACTERS = 200, 100_000
MAX_LINES_ABOVE_HEADER = 20
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_HEADING = re.compile(r"categor|label|class|path|taxonom|type|group|department|title|name|product", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str
    quoted: bool
    """Tab-separated files are not: their titles hold inch marks, and may start with a quotation mark."""
    names: list[str]
    """Without a header, `1`, `2` and so on."""
    header_line: int = 0
    newline: str = "\n"


def find_layout(file: InputFile, options: CatalogOptions, partition_columns: Sequence[str] = ()) -> Layout:
    with file.lines(options.encoding) as lines:
        sample = [line[:-1][:SAMPLE_LINE_CHARACTERS] + line[-1] for line in itertools.islice(lines, SAMPLE_LINES)]
    if sample and "\0" in sample[0]:
        raise TaxolakeError(f"{file.name} is not {options.encoding} text. If it is UTF-16, give --encoding utf-16.")
    # A stray carriage return inside a title ends no line, unless the file has no other line ends.
    newline = "\n" if any(line.endswith("\n") for line in sample) else ""
    named = [name for name in options.named_columns if not has_columns(partition_columns, [name])]
    by_number = named and all(name.isdecimal() for name in named)
    rows = {separator: _sample_rows(sample, separator) for separator in SEPARATORS}
    headers = [
        (count_known(cells, options), len(cells), -line, separator, cells)
        for separator in SEPARATORS
        if not by_number
        for line, cells in _possible_headers(rows[separator], options)
    ]
    if headers:
        _, width, line, separator, cells = max(headers, key=lambda header: header[:3])
        if width == 1:
            separator = "," if file.suffix == ".csv" else "\t"
        quoted = separator != "\t" or sample[-line - 1].startswith('"')
        return Layout(separator, quoted, [cell.strip().strip('"') for cell in cells], -line, newline)

    separator = _headerless_separator(rows, file.suffix)
    width = _usual_width(rows[separator])
    full = [cells for _, cells in rows[separator] if len(cells) == width]
    names = [str(at + 1) if at < 2 or _filled(cells[at] for cells in full) else "" for at in range(width)]
    is_unclear = any(names[2:]) or _starts_with_headings(rows[separator], file.suffix) or _starts_with_paths(full)
    remembered = options.remembered
    text_is_elsewhere = remembered.width and remembered.text_columns != ["1"]
    partitions_may_be_labels = count_known(partition_columns, options)
    if remembered.width == width:
        is_unclear = False
    elif width > 1 and (text_is_elsewhere or partitions_may_be_labels):
        is_unclear = True
    if not by_number and (is_unclear or named):
        first = full[0] if full else []
        raise TaxolakeError(
            f"Can't tell which columns of {file.name} to use. Its first row is {str(first)[:300]}. Name them with "
            "--text-column and --label-column: by their headings or, if it has no header, by number from 1."
        )
    all_quoted = width > 1 and all(_QUOTED.fullmatch(cell) for cells in full for cell in cells)
    return Layout(
        separator, separator != "\t" or all_quoted or (width == 1 and file.suffix == ".csv"), names, 0, newline
    )


def read_rows(file: InputFile, layout: Layout, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """The first line and the cells of each row below the header, blank ones too."""
    with file.lines(encoding, layout.newline) as text:
        lines = itertools.islice(text, layout.header_line, None)
        if not layout.quoted:
            for line, content in enumerate(lines, layout.header_line + 1):
                cells = content.rstrip("\r\n").split(layout.separator)
                yield line, [_unquoted(cell) for cell in cells] if layout.header_line and '""' in content else cells
            return
        csv.field_size_limit(MAX_LINE_BYTES)
        reader = csv.reader(lines, delimiter=layout.separator, strict=True, skipinitialspace=layout.separator != "\t")
        line = layout.header_line + 1
        try:
            for cells in reader:
                yield line, cells
                line = layout.header_line + reader.line_num + 1
        except csv.Error as error:
            raise TaxolakeError(
                f"{file.name}, line {line}: broken quoting ({error}). A field that starts with a quotation mark "
                "must end with one, and those inside it must be doubled."
            ) from None


def _unquoted(cell: str) -> str:
    """Undo a spreadsheet's quoting of a tab-separated cell that holds quotation marks."""
    return cell[1:-1].replace('""', '"') if '""' in cell and _QUOTED.fullmatch(cell) else cell


Rows = list[tuple[int, list[str]]]


def _sample_rows(lines: list[str], separator: str) -> Rows:
    """The rows that are not blank, each with its last line."""
    quoting = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
    reader = csv.reader(lines, delimiter=separator, quoting=quoting)  # type: ignore[arg-type]
    csv.field_size_limit(MAX_LINE_BYTES)
    return [(reader.line_num, cells) for cells in reader if _filled(cells)]


def _filled(cells: Iterable[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _usual_width(rows: Rows) -> int:
    widths = Counter(len(cells) for _, cells in rows)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _possible_headers(rows: Rows, options: CatalogOptions) -> Iterator[tuple[int, list[str]]]:
    """Rows that name a known column, with only titles or notes above them."""
    for at, (line, cells) in enumerate(rows[:MAX_LINES_ABOVE_HEADER]):
        cells = [cell.strip().strip('"') for cell in cells]
        known, below = count_known(cells, options), rows[at + 1 :]
        fits = not below or _usual_width(below) == len(cells)
        # `name<TAB>A>B` is a product called "name".
        is_data = any(SEPARATOR in cell for cell in cells) or any(other[-1] == cells[-1] for _, other in below)
        if known >= 2 or (known and fits and not is_data and (at == 0 or len(cells) > 1)):
            yield line, cells
        if _filled(cells) > 1 and fits:
            return


def _headerless_separator(rows: dict[str, Rows], suffix: str) -> str:
    """A tab, unless paths or the file's name show another: commas in titles separate nothing."""
    if _usual_width(rows["\t"]) == 1:
        for separator in sorted(SEPARATORS[1:], key=lambda other: -_usual_width(rows[other])):
            paths = sum(len(cells) > 1 and SEPARATOR in cells[-1] for _, cells in rows[separator])
            if _usual_width(rows[separator]) > 1 and (suffix == ".csv" or 2 * paths > len(rows[separator])):
                return separator
    return "\t"


def _starts_with_headings(rows: Rows, suffix: str) -> bool:
    """Whether the first of two-column rows may be a header that we don't know, which must not become an item."""
    if _usual_width(rows) != 2:
        return False
    first, *others = (cells for _, cells in rows if len(cells) == 2)
    tops = {cells[1].partition(SEPARATOR)[0].strip() for cells in others}
    if SEPARATOR in first[1] or first[1].strip() in tops:
        return False
    return suffix == ".csv" or bool(_HEADING.search(first[1]))


def _starts_with_paths(rows: list[list[str]]) -> bool:
    """Whether the labels seem to come before the titles."""
    first, last = (sum(SEPARATOR in cells[at] for cells in rows) for at in (0, -1))
    return 2 * first > len(rows) > 2 * last
