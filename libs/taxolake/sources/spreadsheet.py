"""CSV that a spreadsheet opens as text, never as formulas."""

import csv
import io
import itertools
import json
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

from taxolake.text.normalise import FIELD_SEPARATOR

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")


def write_csv(file: BinaryIO, names: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    lines = itertools.chain([names], rows)
    while chunk := list(itertools.islice(lines, 10_000)):
        csv.writer(text := io.StringIO()).writerows(map(_cell, row) for row in chunk)
        file.write(text.getvalue().encode())


def unguarded(cell: str) -> str:
    """Undo `write_csv`'s guard, which some spreadsheets keep when they save."""
    return cell[1:] if cell.startswith("'") and _is_formula(cell[1:]) else cell


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, str):
        return ("'" if _is_formula(value) else "") + value.replace(FIELD_SEPARATOR, " | ")
    return value


def _is_formula(text: str) -> bool:
    return text.lstrip(" ").startswith(FORMULA_STARTS)
