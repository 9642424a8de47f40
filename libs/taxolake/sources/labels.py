"""Labels as users write them, turned into the keys of a hierarchy."""

import ast
import functools
import math
from collections.abc import Iterable
from typing import Any

from taxolake.hierarchy.hierarchy import SEPARATOR


class BadRow(ValueError):
    """The row is rejected, with this reason."""


def as_text(value: Any) -> str | None:
    """A cell of a typed file. Whole floats are how pandas and spreadsheets hold integers beside nulls."""
    if isinstance(value, str) or value is None:
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeError:
            raise BadRow("has bytes that are not UTF-8") from None
    if isinstance(value, list):
        return " ".join(filter(None, map(as_text, value)))
    if isinstance(value, dict):
        raise BadRow("has an object where text belongs")
    return str(value)


def read_labels(cell: Any, separator: str | None) -> tuple[str, ...]:
    """One label or a list of them. Inside a list, a list is the steps of a path."""
    if isinstance(cell, list):
        return _distinct(join_levels(*item) if isinstance(item, list) else _path(as_text(item) or "") for item in cell)
    return _read_text(as_text(cell) or "", separator)


def join_levels(*cells: Any) -> str:
    steps = [(as_text(cell) or "").strip() for cell in cells]
    while steps and not steps[-1]:
        steps.pop()
    if "" in steps:
        raise BadRow("has a label with an empty level")
    return SEPARATOR.join(steps)


@functools.lru_cache(maxsize=100_000)
def _read_text(text: str, separator: str | None) -> tuple[str, ...]:
    text = text.strip()
    if text.startswith("[") and text.endswith("]"):  # a list, as JSON or pandas writes it into a cell
        try:
            return read_labels(list(ast.literal_eval(text)), separator)
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):  # the last two: nested too deep
            pass
    return _distinct(map(_path, text.split(separator) if separator else [text]))


@functools.lru_cache(maxsize=100_000)
def _path(label: str) -> str:
    return join_levels(*label.split(SEPARATOR))


def _distinct(labels: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, labels)))
