"""Which columns of a catalog hold its text, its labels, its ids and its product families."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike

from taxolake.errors import TaxolakeError

# The first of each list that a file has is used. Letter case, spaces, `_` and `-` don't matter.
TEXT_NAMES = ["title", "name", "text", "producttitle", "productname", "itemname", "description"]
LABEL_NAMES = ["category", "path", "labels", "label", "categorypath", "categories", "productcategory"]
LABEL_NAMES += ["categoryid", "categoryidpath", "googleproductcategory"]
ID_NAMES = ["id", "sku", "productid", "itemid"]
_LEVEL_NAME = re.compile(r"(?:lvl|level|l|cat|category|categorylevel)(\d+)")


@dataclass(frozen=True, kw_only=True)
class ColumnNames:
    """The columns that an input was read by. A data set and a model remember them, to read later files alike."""

    input_columns: list[str] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    label_columns: list[str] = field(default_factory=list)
    label_separator: str | None = None
    id_column: str | None = None
    group_column: str | None = None
    width: int | None = None
    """Without a header the names are numbers, which say nothing about a file with another number of fields."""

    @property
    def used(self) -> list[str]:
        return [*self.text_columns, *self.label_columns, *filter(None, [self.id_column, self.group_column])]


@dataclass(frozen=True, kw_only=True)
class CatalogOptions:
    """How to read a catalog's files. The usual column names need no option."""

    text_columns: Sequence[str] = ()
    label_columns: Sequence[str] = ()
    """One that holds paths, node ids or lists of them; or one for each level, from the top."""
    id_column: str | None = None
    group_column: str | None = None
    """Variants of one product have the same value in it. It is never guessed."""
    taxonomy: str | PathLike[str] | None = None
    encoding: str = "utf-8"
    label_separator: str | None = None
    """Between several labels in one cell."""

    # Jobs set the rest.
    remembered: ColumnNames = field(default_factory=ColumnNames)
    """Where no option names a column, these come before the usual names."""
    needs_labels: bool = True
    """Without it, no fault of a label rejects a row or stops the job."""
    updates_rows: bool = False
    """The rows join a stored data set, whose columns are `remembered`. A file may then lack some of them."""

    @property
    def named_columns(self) -> list[str]:
        return [*self.text_columns, *self.label_columns, *filter(None, [self.id_column, self.group_column])]

    @property
    def header_names(self) -> list[str]:
        """The named and the remembered columns, which a header may have."""
        return self.named_columns + ([] if self.remembered.width else self.remembered.used)


@dataclass(frozen=True)
class Columns:
    """Positions among a file's columns."""

    text: list[int]
    labels: list[int]
    id: int | None
    group: int | None
    names: ColumnNames


def simplified(name: str) -> str:
    return re.sub(r"[\s_\-]+", "", name).casefold()


def same_columns(first: Sequence[str], second: Sequence[str]) -> bool:
    return [*map(simplified, first)] == [*map(simplified, second)]


def has_columns(names: Sequence[str], wanted: Sequence[str]) -> bool:
    return bool(wanted) and {*map(simplified, wanted)} <= {*map(simplified, names)}


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:30]))


def count_known(names: Sequence[str], options: CatalogOptions) -> int:
    """How many of these cells name a column that we would use."""
    known = {*TEXT_NAMES, *LABEL_NAMES, *ID_NAMES, *map(simplified, options.header_names)}
    return sum(name in known or bool(_LEVEL_NAME.fullmatch(name)) for name in map(simplified, names))


def choose_columns(source: str, names: Sequence[str], options: CatalogOptions, width: int | None = None) -> Columns:
    """Those that the options name, or else the remembered ones, or else those with the usual names."""
    header, remembered = _Header(source, names, options), options.remembered
    text = header.positions(options.text_columns or header.text())
    labels = [at for at in header.positions(options.label_columns or header.labels()) if at not in text]
    ids = header.positions([options.id_column] if options.id_column else header.id())
    groups = header.positions([options.group_column] if options.group_column else header.group())
    if not text and not (options.updates_rows and (labels or groups)):
        usual = listed(remembered.text_columns) if remembered.text_columns else "title, name or text"
        raise header.error(f"has no column called {usual}: name one with --text-column")
    label_names = [names[at] for at in labels]
    separator = remembered.label_separator if same_columns(label_names, remembered.label_columns) else None
    chosen = ColumnNames(
        input_columns=list(names),
        text_columns=[names[at] for at in text],
        label_columns=label_names,
        label_separator=options.label_separator or separator,
        id_column=names[ids[0]] if ids else None,
        group_column=names[groups[0]] if groups else None,
        width=width,
    )
    return Columns(text, labels, ids[0] if ids else None, groups[0] if groups else None, chosen)


class _Header:
    """A file's column names, and which of them to use where no option says."""

    def __init__(self, source: str, names: Sequence[str], options: CatalogOptions) -> None:
        self.source, self.names, self.options, self.remembered = source, names, options, options.remembered
        self.simple = [simplified(name) for name in names]
        # A column that the data set left unread does not stand in for one that this file lacks.
        unread = {*map(simplified, self.remembered.input_columns)} - {*map(simplified, self.remembered.used)}
        self.guessable = [name for name in self.simple if not (options.updates_rows and name in unread)]

    def error(self, fault: str) -> TaxolakeError:
        return TaxolakeError(f"{self.source} {fault}. Its columns: {listed(self.names)}.")

    def positions(self, wanted: Sequence[str]) -> list[int]:
        return [self._position(name) for name in wanted]

    def text(self) -> list[str]:
        remembered = self.remembered.text_columns
        present = self._present(remembered)
        if present and (present == remembered or self.options.updates_rows):
            return present
        plausible = list(dict.fromkeys([*map(simplified, present), *self._usual(TEXT_NAMES)]))
        # The first column of a file without a header is a title, which is what the usual order finds.
        if len(plausible) > 1 and remembered not in ([], ["1"]):
            reader = "the data set holds" if self.options.updates_rows else "the model was trained on"
            texts = listed([self.names[self.simple.index(name)] for name in plausible])
            raise self.error(
                f"lacks the text that {reader}, {listed(remembered)}, and has several others: {texts}. "
                "Choose with --text-column"
            )
        return plausible[:1]

    def labels(self) -> list[str]:
        remembered, usual = self.remembered.label_columns, self._usual_labels()
        present = self._present(remembered)
        if present and self.options.updates_rows:
            if not same_columns(present, remembered[: len(present)]):
                raise self.error(f"lacks a level above {present[-1]!r}: the data set's levels are {listed(remembered)}")
            return usual if same_columns(usual[: len(present)], present) else present
        labels = remembered if present and present == remembered else usual
        is_ambiguous = any(self.simple.count(simplified(name)) > 1 for name in labels)
        return [] if is_ambiguous and not self.options.needs_labels else labels

    def id(self) -> list[str]:
        return self._present([self.remembered.id_column]) or self._usual(ID_NAMES)[:1]

    def group(self) -> list[str]:
        return self._present([self.remembered.group_column])

    def _usual_labels(self) -> list[str]:
        labels = self._usual(LABEL_NAMES)[:1]
        if labels == ["category"] and "subcategory" in self.guessable:
            return [*labels, "subcategory"]
        matches = filter(None, map(_LEVEL_NAME.fullmatch, self.guessable))
        return labels or [match[0] for match in sorted(matches, key=lambda match: int(match[1]))]

    def _usual(self, usual: list[str]) -> list[str]:
        return [name for name in usual if name in self.guessable]

    def _present(self, wanted: Sequence[str | None]) -> list[str]:
        return [name for name in wanted if name and simplified(name) in self.simple]

    def _position(self, name: str) -> int:
        matches = [at for at, other in enumerate(self.names) if other == name]
        matches = matches or [at for at, other in enumerate(self.simple) if other == simplified(name)]
        if len(matches) != 1:
            raise self.error(f"has {'several columns' if matches else 'no column'} {name!r}")
        return matches[0]
