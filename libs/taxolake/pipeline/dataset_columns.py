"""The table `datasets`: which columns each data set was read by."""

import shlex
from dataclasses import asdict, dataclass, replace

import pyarrow as pa

from taxolake.errors import TaxolakeError
from taxolake.lake.tables.catalog import DATASETS
from taxolake.lake.warehouse import Warehouse
from taxolake.sources.catalog_columns import ColumnNames, has_columns, listed, same_columns


@dataclass(frozen=True)
class DatasetColumns:
    """A row of `datasets`."""

    names: ColumnNames
    text_named: bool
    sources: list[str]

    @classmethod
    def after_reading(
        cls, earlier: "DatasetColumns | None", read: list[ColumnNames], text_named: bool, sources: list[str]
    ) -> "DatasetColumns | None":
        """Where files differ, the first that had a text, labels or a family says which column holds it."""
        files = [earlier.names, *read] if earlier else read
        if not files:
            return None
        first = files[0]
        # Columns that only an appended file has don't count: the other rows never had them.
        inputs = [first] if earlier else files
        labelled = next((names for names in files if names.label_columns), first)
        names = replace(
            first,
            input_columns=list(dict.fromkeys(name for names in inputs for name in names.input_columns)),
            text_columns=next((names.text_columns for names in files if names.text_columns), []),
            label_columns=labelled.label_columns,
            label_separator=labelled.label_separator,
            group_column=next((names.group_column for names in files if names.group_column), None),
        )
        return cls(names, earlier.text_named if earlier else text_named, sources)

    @classmethod
    def load(cls, lake: Warehouse, dataset: str) -> "DatasetColumns | None":
        """None for a data set that an older release stored."""
        for row in lake.slice(DATASETS, dataset=dataset).scan().to_table().to_pylist():
            text_named, sources = row.pop("text_named"), row.pop("sources")
            return cls(ColumnNames(**row), text_named, sources)
        return None

    def save(self, lake: Warehouse, dataset: str) -> None:
        row = asdict(self.names) | {"text_named": self.text_named, "sources": self.sources}
        lake.slice(DATASETS, dataset=dataset).replace(pa.Table.from_pylist([row], DATASETS.file_schema))

    def left_unread(self, model: ColumnNames) -> bool:
        """Whether the input had the model's text columns, and was read by others."""
        had_them = model.width == self.names.width and has_columns(self.names.input_columns, model.text_columns)
        return had_them and not same_columns(self.names.text_columns, model.text_columns)

    def require_text_of(self, model: ColumnNames, dataset: str) -> None:
        """Refuse a data set whose text was guessed, although its input had the model's columns."""
        if not self.text_named and self.left_unread(model):
            raise self.wrong_text(dataset, model)

    def wrong_text(self, dataset: str, model: ColumnNames) -> TaxolakeError:
        names = self.names
        options = [("--text-column", name) for name in model.text_columns]
        options += [("--label-column", name) for name in names.label_columns]
        optional = {"--id-column": names.id_column, "--group-column": names.group_column}
        optional["--label-separator"] = names.label_separator
        options += [(flag, value) for flag, value in optional.items() if value]
        words = [*(self.sources or ["FILE"]), "--name", dataset, *(word for option in options for word in option)]
        return TaxolakeError(
            f"The data set {dataset!r} holds the text of {listed(names.text_columns)}, and the model was trained on "
            f"{listed(model.text_columns)}. Read it again, with its --taxonomy if it has one: "
            f"taxolake ingest catalog {shlex.join(words)}"
        )
