"""Taxonomy files: edge lists, and lists of paths with or without ids, such as Google's and Shopify's."""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import MAX_CATEGORIES, SEPARATOR, Hierarchy
from taxolake.sources.catalog_columns import simplified
from taxolake.sources.labels import BadRow, join_levels
from taxolake.sources.text_file import MAX_LINE_BYTES, InputFile

MAX_LINES, MAX_CHARACTERS = 4 * MAX_CATEGORIES, 400 * MAX_CATEGORIES
_PATH_WITH_ID = re.compile(r"(\S+)\s+[-:]\s+(.+)")
_PARENT_NAMES = ("parent", "parentid", "parentcategory")
_CHILD_NAMES = ("child", "childid", "id", "categoryid", "node", "category")


def read_taxonomy(file: InputFile, encoding: str, labels: Collection[str]) -> Hierarchy:
    """The hierarchy, keyed the way that most `labels` name its nodes: by ids, by paths of names, or by paths of ids."""
    lines = _read_lines(file, encoding)
    if not lines:
        raise TaxolakeError(f"The taxonomy {file.name} is empty.")
    read = (
        _read_paths
        if 2 * sum(SEPARATOR in line for _, line in lines) >= len(lines) or _is_tree_of_paths(lines)
        else _read_edges
    )
    spellings = []
    for hierarchy in _spellings(read(file.name, lines)):
        if all(label in hierarchy.index for label in labels):
            return hierarchy
        spellings.append(hierarchy)
    return max(spellings, key=lambda hierarchy: sum(label in hierarchy.index for label in labels))


def require_labels(taxonomy: str, declared: Hierarchy, labels: Collection[str]) -> None:
    if missing := sorted(set(labels) - declared.index.keys()):
        more = f" and {len(missing) - 10:,} more" if len(missing) > 10 else ""
        raise TaxolakeError(f"{taxonomy} lacks these labels: {', '.join(map(repr, missing[:10]))}{more}.")


Lines = list[tuple[int, str]]


def _read_lines(file: InputFile, encoding: str) -> Lines:
    """Those that are neither blank nor comments, with their numbers."""
    lines, characters = [], 0
    with file.lines(encoding) as text:
        for number, line in enumerate(text, 1):
            characters += len(line)
            if number > MAX_LINES or characters > MAX_CHARACTERS:
                limit = f"{MAX_LINES:,} lines" if number > MAX_LINES else f"{MAX_CHARACTERS:,} characters"
                raise TaxolakeError(f"The taxonomy {file.name} has over {limit}, the limit.")
            if (line := line.rstrip("\r\n")).strip(" \t,;") and not line.startswith("#"):
                lines.append((number, line))
    return lines


def _is_tree_of_paths(lines: Lines) -> bool:
    """Whether some line extends another, in a list that is mostly top levels."""
    whole = {line.strip() for _, line in lines}
    tails = {match[2] for line in whole if (match := _PATH_WITH_ID.fullmatch(line))}
    above = {line.rpartition(SEPARATOR)[0].strip() for line in whole | tails}
    return bool(above & (whole | tails)) or len(tails) == len(whole)


def _read_paths(source: str, lines: Lines) -> Hierarchy:
    matches = [_PATH_WITH_ID.fullmatch(line.strip()) for _, line in lines]
    with_ids = all(matches) and len({match[1] for match in matches if match}) == len(lines)
    id_of = {}
    for (number, line), match in zip(lines, matches, strict=True):
        try:
            path = join_levels(*(match[2] if match and with_ids else line).split(SEPARATOR))
        except BadRow as error:
            raise TaxolakeError(f"The taxonomy {source}, line {number} {error}.") from None
        id_of[path] = match[1] if match and with_ids else path
    by_path = Hierarchy.from_paths(id_of)
    return _renamed(by_path, [id_of.get(key, key) for key in by_path.keys])


def _read_edges(source: str, lines: Lines) -> Hierarchy:
    separator = next((mark for mark in "\t;,|" if 2 * sum(mark in line for _, line in lines) > len(lines)), None)
    rows = [(number, _cells(line, separator)) for number, line in lines]
    order = [0, 1, 2]
    for at, (_, cells) in enumerate(rows[:20]):
        names = [simplified(cell) for cell in cells]
        found = [
            next((names.index(name) for name in usual if name in names), -1) for usual in (_PARENT_NAMES, _CHILD_NAMES)
        ]
        if min(found) >= 0:
            order, rows = [*found, names.index("name") if "name" in names else len(names)], rows[at + 1 :]
            break
    parents: dict[str, set[str]] = {}
    name_of = {}
    for number, cells in rows:
        parent, child, name = (cells[at] if at < len(cells) else "" for at in order)
        if not child:
            raise TaxolakeError(f"The taxonomy {source}, line {number} is neither `parent child [name]` nor a path.")
        parents.setdefault(child, set()).update(filter(None, [parent]))
        if name:
            name_of[child] = name
    listed = {child: {_as_listed(parent, parents) for parent in above} for child, above in parents.items()}
    return Hierarchy.from_parents(listed, name_of)


def _as_listed(parent: str, children: Collection[str]) -> str:
    """pandas saves the parent `12` as `12.0`, because the top level's parents are empty."""
    whole = parent.removesuffix(".0")
    return whole if parent not in children and whole.isdecimal() and whole in children else parent


def _cells(line: str, separator: str | None) -> list[str]:
    if separator:
        csv.field_size_limit(MAX_LINE_BYTES)
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    cells = line.split(maxsplit=2)
    return ["", *cells] if len(cells) == 1 else cells


def _renamed(hierarchy: Hierarchy, keys: list[str]) -> Hierarchy:
    parents = {key: [keys[node] for node in above] for key, above in zip(keys, hierarchy.parents, strict=True)}
    return Hierarchy.from_parents(parents, dict(zip(keys, hierarchy.names, strict=True)))


def _spellings(hierarchy: Hierarchy) -> Iterator[Hierarchy]:
    yield hierarchy
    short = [key.rpartition("/")[2] if "://" in key else key for key in hierarchy.keys]  # Shopify's ids, without gid://
    if short != hierarchy.keys and len(set(short)) == len(short):
        yield _renamed(hierarchy, short)
    for steps in hierarchy.names, short:
        # A node with several parents has a path through each.
        paths: list[list[str]] = []
        total = 0
        for step, above in zip(steps, hierarchy.parents, strict=True):
            paths.append([f"{path}{SEPARATOR}{step}" for parent in above for path in paths[parent]] or [step])
            if (total := total + len(paths[-1])) > MAX_CATEGORIES:
                return
        name_of = {path: name for group, name in zip(paths, hierarchy.names, strict=True) for path in group}
        by_path = Hierarchy.from_paths(name_of)
        yield replace(by_path, names=[name_of.get(key, key) for key in by_path.keys])
