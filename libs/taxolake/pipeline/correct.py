"""`correct`: people's decisions, from a review file into `corrections` and `predictions`."""

import re
from datetime import UTC, datetime
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from taxolake.classify.classifier import Classifier
from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.model_store import ModelStore
from taxolake.lake.run_log import job
from taxolake.lake.slice import Slice, despite_other_writers
from taxolake.lake.tables.catalog import CORRECTIONS, ITEMS, PREDICTIONS
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.models import load_version
from taxolake.pipeline.predict import with_decisions
from taxolake.pipeline.review import CANDIDATES, MAX_ROWS, key_prefix, review_key
from taxolake.sources.catalog import input_file
from taxolake.sources.catalog_columns import CatalogOptions
from taxolake.sources.labels import BadRow, as_text, read_labels
from taxolake.sources.records import Broken, read_file
from taxolake.sources.spreadsheet import unguarded
from taxolake.sources.text_file import Source, check_encoding


@job("correct")
def correct(
    lake: Warehouse, file: Source, *, model: str, new_categories: bool = False, encoding: str = "utf-8"
) -> dict[str, Any]:
    """Apply the `decision` column of a file that `review` wrote. Rows where it is empty stay undecided.

    A decision is a category (several are separated by `|` for a multi-label model), `ok` for the first candidate, or
    `#2` or `#3`. Unknown categories are taken for typing errors, unless `new_categories` is set.
    """
    version = ModelStore(lake).find(model)
    model, classifier = version["model"], load_version(lake, version)
    decisions, rows = _read_decisions(lake, file, encoding, classifier, new_categories)
    hierarchy = classifier.hierarchy.including(label for labels in decisions.values() for label in labels)
    columns = {"key": list(decisions), "labels": pa.array(list(decisions.values()), pa.list_(pa.string()))}
    closed = [_closed(hierarchy, labels) if classifier.multi_label else None for labels in decisions.values()]
    columns["closed_labels"] = pa.array(closed, pa.list_(pa.string()))
    names = lake.slice(ITEMS).values_of("dataset")
    datasets = [name for name in names if any(key.startswith(key_prefix(name)) for key in decisions)]
    applied = 0
    with lake.step("Applying the decisions"), lake.scratch() as scratch:
        for dataset in datasets:
            items = lake.slice(ITEMS, dataset=dataset).read().select("id", "text", review_key(dataset).alias("key"))
            found = items.join(F.broadcast(lake.frame(pa.table(columns), scratch)), "key", "inner")
            found = found.withColumns({"dataset": F.lit(dataset), "corrected_at": F.lit(datetime.now(UTC))})
            applied += (count := found.count())
            if count:
                despite_other_writers(partial(_store, lake.slice(CORRECTIONS, model=model), found))
                despite_other_writers(partial(_override, lake.slice(PREDICTIONS, dataset=dataset, model=model)))
    if decisions and not applied:
        raise TaxolakeError(
            f"No row of {file} is in this warehouse as it was reviewed: their texts changed, or the column `key`."
        )
    undecided = rows - len(decisions)
    return {
        "model": model,
        "rows_read": rows,
        "rows_corrected": applied,
        "rows_undecided": undecided,
        "rows_changed_since_review": len(decisions) - applied,
    }


def _store(corrections: Slice, fresh: DataFrame) -> None:
    files = corrections.files()
    others = corrections.read(files).join(fresh, ["dataset", "id"], "left_anti")
    corrections.replace(others.unionByName(fresh.select(others.columns)), unchanged=files)


def _override(predictions: Slice) -> None:
    if files := predictions.files():
        predictions.replace(with_decisions(predictions, predictions.read(files)), unchanged=files)


def _closed(hierarchy: Hierarchy, labels: list[str]) -> list[str]:
    return [hierarchy.keys[node] for node in hierarchy.close(hierarchy.encode(pa.array([labels]))).indices]


def _read_decisions(
    lake: Warehouse, file: Source, encoding: str, classifier: Classifier, new_categories: bool
) -> tuple[dict[str, list[str]], int]:
    """The labels by key, and the number of rows. One faulty row refuses the whole file, so that none is overlooked."""
    check_encoding(encoding)
    candidates = [f"candidate_{rank}" for rank in range(1, CANDIDATES + 1)]
    options = CatalogOptions(text_columns=candidates, label_columns=["decision"], id_column="key", encoding=encoding)
    records, spellings = read_file(input_file(lake, file), options), _spellings(classifier.hierarchy)
    decisions: dict[str, list[str]] = {}
    faults, rows = [], 0
    for rows, (line, cells) in enumerate(records.rows, 1):
        if rows > MAX_ROWS:
            raise TaxolakeError(f"{file} has over {MAX_ROWS:,} rows, the limit of one review.")
        try:
            if isinstance(cells, Broken):
                raise BadRow(cells.reason)
            places = [records.columns.id or 0, *records.columns.labels, *records.columns.text]
            key, decision, *offered = (unguarded((as_text(cells[at]) or "").strip()) for at in places)
            parts = decision.split("|") if classifier.multi_label else [decision]
            labels = [_category(part.strip(), offered, spellings, new_categories) for part in parts if part.strip()]
            if labels and not key:
                raise BadRow("has no key")
            if labels and decisions.setdefault(key.lower(), labels) != labels:
                raise BadRow("decides a row again, and differently")
        except BadRow as error:
            faults.append(f"line {line} {error}")
    if faults:
        more = f"; and {len(faults) - 5} more" if len(faults) > 5 else ""
        raise TaxolakeError(f"Nothing was corrected. In {file}, {'; '.join(faults[:5])}{more}.")
    return decisions, rows


def _category(decision: str, offered: list[str], spellings: dict[str, set[str]], new_categories: bool) -> str:
    chosen = {"ok": 0, **{f"#{rank + 1}": rank for rank in range(CANDIDATES)}}.get(decision.lower())
    if chosen is not None and decision not in spellings.get(decision, ()):
        decision = offered[chosen]
    if not (labels := read_labels(decision, None)):
        raise BadRow("chooses a candidate that is not there")
    matches = spellings.get(labels[0]) or spellings.get(_loosely(labels[0])) or set()
    if labels[0] in matches or (not matches and new_categories):
        return labels[0]
    if len(matches) == 1:
        return next(iter(matches))
    if matches:
        raise BadRow(f"says {decision!r}, which may be {' or '.join(map(repr, sorted(matches)[:3]))}")
    raise BadRow(f"says {decision!r}, which is no category of the model (--new-categories allows that)")


def _spellings(hierarchy: Hierarchy) -> dict[str, set[str]]:
    """What a person or a spreadsheet may make of a category: its own name, other letter case, no leading zeros."""
    spellings: dict[str, set[str]] = {}
    for key, name in zip(hierarchy.keys, hierarchy.names, strict=True):
        for spelling in key, _loosely(key), _loosely(name):
            spellings.setdefault(spelling, set()).add(key)
    return spellings


def _loosely(label: str) -> str:
    return re.sub(r"^0+(?=\d+$)", "", label.casefold())
