"""Results for people to read."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

MAX_LISTED = 20
MAX_ROWS = 40


def _console() -> Console:
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = 100_000  # a pipe gets whole lines
    return console


def print_result(result: Any) -> None:
    if _is_rows(result) or result == []:
        return print_rows(result)
    if not isinstance(result, Mapping):
        return _console().print(result, soft_wrap=True)
    fields = {
        name: value for name, value in result.items() if value is not None and value != [] and not _is_rows(value)
    }
    width = max(map(len, fields), default=0)
    for name, value in fields.items():
        _console().print(Text(name.replace("_", " ").ljust(width), "bold"), "", _cell(value), soft_wrap=True)
    for name, rows in result.items():
        if _is_rows(rows):
            more = f" (the first {MAX_ROWS} of {len(rows):,}; --json has all)" if len(rows) > MAX_ROWS else ""
            _console().print(f"\n{name.replace('_', ' ')}{more}", style="bold")
            print_rows(rows[:MAX_ROWS])
    return None


def print_rows(rows: Sequence[Mapping[str, Any]]) -> None:
    if not rows:
        return _console().print("No rows.")
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, value in rows[0].items():
        table.add_column(name, justify="right" if isinstance(value, int | float) else "left", overflow="fold")
    for row in rows:
        table.add_row(*(_cell(row.get(name)) for name in rows[0]))
    return _console().print(table)


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)


def _cell(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}" if abs(value) >= 10_000 else str(value)
        case float():
            return f"{value:.4f}" if abs(value) < 10 else f"{value:,.1f}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}"
        case Mapping():
            return ", ".join(f"{name}: {_cell(item)}" for name, item in value.items())
        case list() | tuple():
            more = f", and {len(value) - MAX_LISTED:,} more" if len(value) > MAX_LISTED else ""
            return ", ".join(map(_cell, value[:MAX_LISTED])) + more
    return str(value).replace("\x1b", "\\x1b")  # users' text must not drive the terminal
