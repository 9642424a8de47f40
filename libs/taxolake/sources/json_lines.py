"""JSON Lines: one object on each line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from taxolake.errors import TaxolakeError
from taxolake.sources.text_file import InputFile

MAX_DEPTH = 100
TOO_DEEP = f"is nested over {MAX_DEPTH} levels deep"
_NO_OBJECT = "is not a JSON object"
_JSON_ARRAY = re.compile(rf"\s*\[(?!\[{{{MAX_DEPTH}}})")
"""The start of a file that is one array, as against a first row that is nested too deep."""


def read_objects(file: InputFile, encoding: str) -> Iterator[tuple[int, str, dict[str, Any] | str]]:
    """Each line that is not blank: its number, its content, and its object or else the reason why it has none."""
    # Numbers stay as they were written: the id 1.50 is not 1.5.
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode
    with file.lines(encoding) as lines:
        for line, content in enumerate(lines, 1):
            if line == 1 and _JSON_ARRAY.match(content):
                raise TaxolakeError(f"{file.name} is a JSON array. Save it as JSON Lines, one object a line.")
            if content.isspace():
                continue
            try:
                value = decode(content)
            except RecursionError:
                yield line, content, TOO_DEEP
            except ValueError:
                yield line, content, _NO_OBJECT
            else:
                yield line, content, value if isinstance(value, dict) else _NO_OBJECT


def is_too_deep(content: str, value: dict[str, Any]) -> bool:
    if content.count("[") + content.count("{") <= MAX_DEPTH:
        return False
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        members = (member for outer in level for member in (outer.values() if isinstance(outer, dict) else outer))
        level = [member for member in members if isinstance(member, dict | list)]
    return bool(level)
