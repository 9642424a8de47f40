"""One row of a catalog's cells as an item: its id, text, labels and family."""

from collections.abc import Sequence

from taxolake.sources.catalog_columns import CatalogOptions, Columns
from taxolake.sources.labels import BadRow, as_text, join_levels, read_labels
from taxolake.sources.records import Broken
from taxolake.text.normalise import FIELD_SEPARATOR

MAX_TEXT_CHARACTERS = 1_000_000
MAX_LABEL_CHARACTERS = 4000


class RowConverter:
    def __init__(self, columns: Columns, options: CatalogOptions) -> None:
        self.columns, self.separator, self.needs_labels = columns, columns.names.label_separator, options.needs_labels

    def convert(self, cells: Sequence[object], position: int) -> tuple[str, str | None, tuple[str, ...], str | None]:
        """The id, text, labels and family. Raises `BadRow`."""
        columns = self.columns
        row_id = str(position) if columns.id is None else (as_text(cells[columns.id]) or "").strip()
        if not row_id:
            raise BadRow("has no id")
        if len(columns.text) == 1:
            text = as_text(cells[columns.text[0]])
        else:
            text = FIELD_SEPARATOR.join(as_text(cells[at]) or "" for at in columns.text)
        if text and len(text) > MAX_TEXT_CHARACTERS:
            raise BadRow(f"has a text of over {MAX_TEXT_CHARACTERS:,} characters")
        try:
            if len(columns.labels) == 1:
                labels = read_labels(cells[columns.labels[0]], self.separator)
            else:
                path = columns.labels and join_levels(*(cells[at] for at in columns.labels))
                labels = (path,) if path else ()
            if labels and len(labels[0] if len(labels) == 1 else max(labels, key=len)) > MAX_LABEL_CHARACTERS:
                raise BadRow(f"has a label of over {MAX_LABEL_CHARACTERS:,} characters")
        except BadRow:
            if self.needs_labels:
                raise
            labels = ()
        family = None if columns.group is None else (as_text(cells[columns.group]) or "").strip() or None
        return row_id, text, labels, family

    def id_of_rejected(self, cells: Sequence[object] | Broken, position: int) -> str | None:
        if self.columns.id is None:
            return str(position)
        try:
            return (as_text(cells.id if isinstance(cells, Broken) else cells[self.columns.id]) or "").strip() or None
        except BadRow:
            return None
