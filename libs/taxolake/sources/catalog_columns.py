"""Which columns of a catalog hold its text, its labels and its ids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

from taxolake.errors import TaxolakeError

# The first of each list that a file has is used. Letter case, spaces, `_` and `-` don't matter.
TEXT_NAMES = ["title", "name", "text", "producttitle", "productname", "itemname", "description"]
LABEL_NAMES = ["category", "path", "labels", "label", "categorypath", "categories", "productcategory"]
LABEL_NAMES += ["categoryid", "categoryidpath", "googleproductcategory"]
ID_NAMES = ["id", "sku", "productid", "itemid"]
_LEVEL_NAME = re.compile(r"(?:lvl|level|l|cat|category|categorylevel)(\d+)")


@dataclass(frozen=True, kw_only=True)
class CatalogOptions:
    """How to read a catalog's files. The usual column names need no option."""

    text_columns: Sequence[str] = ()
    label_columns: Sequence[str] = ()
    """One that holds paths, node ids or lists of them; or one for each level, from the top."""
    id_column: str | None = None
    taxonomy: str | PathLike[str] | None = None
    encoding: str = "utf-8"
    label_separator: str | None = None
    """Between several labels in one cell."""

    @property
    def named_columns(self) -> list[str]:
        return [*self.text_columns, *self.label_columns, *([self.id_column] if self.id_column else [])]


@dataclass(frozen=True)
class Columns:
    """Positions among a file's columns."""

    text: list[int]
    labels: list[int]
    id: int | None


def simplified(name: str) -> str:
    return re.sub(r"[\s_\-]+", "", name).casefold()


def count_known(names: Sequence[str], options: CatalogOptions) -> int:
    """How many of these cells name a column that we would use."""
    known = {*TEXT_NAMES, *LABEL_NAMES, *ID_NAMES, *map(simplified, options.named_columns)}
    return sum(name in known or bool(_LEVEL_NAME.fullmatch(name)) for name in map(simplified, names))


def choose_columns(source: str, names: Sequence[str], options: CatalogOptions) -> Columns:
    simple = [simplified(name) for name in names]
    listed = f"Its columns: {', '.join(map(repr, names[:30]))}."

    def position(name: str) -> int:
        matches = [at for at, other in enumerate(names) if other == name]
        matches = matches or [at for at, other in enumerate(simple) if other == simplified(name)]
        if len(matches) != 1:
            raise TaxolakeError(f"{source} has {'several columns' if matches else 'no column'} {name!r}. {listed}")
        return matches[0]

    def chosen(named: Sequence[str], usual: list[str]) -> list[int]:
        return [position(name) for name in named or [name for name in usual if name in simple][:1]]

    text = chosen(options.text_columns, TEXT_NAMES)
    if not text:
        raise TaxolakeError(f"{source} has no column called title, name or text: name one with --text-column. {listed}")
    labels = chosen(options.label_columns, LABEL_NAMES)
    if not options.label_columns:
        levels = sorted((int(match[1]), at) for at, match in enumerate(map(_LEVEL_NAME.fullmatch, simple)) if match)
        labels = labels or [at for _, at in levels]
        if labels and simple[labels[0]] == "category" and "subcategory" in simple:
            labels.append(position("subcategory"))
    ids = chosen([options.id_column] if options.id_column else [], ID_NAMES)
    return Columns(text, [at for at in labels if at not in text], ids[0] if ids else None)
