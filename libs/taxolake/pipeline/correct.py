"""`correct`: people's decisions, from a review file into `corrections` and `predictions`."""

import re
from collections.abc import Set
from dataclasses import dataclass
from typing import Any

from taxolake.classify.classifier import Classifier
from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.model_store import ModelStore
from taxolake.lake.run_log import job
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.corrections import is_retired, retired_in, store_decisions, text_key
from taxolake.pipeline.models import load_version
from taxolake.pipeline.publishing import publish_decisions
from taxolake.pipeline.reviewed_rows import CANDIDATES, MAX_ROWS, look_up_rows
from taxolake.sources.catalog import input_file
from taxolake.sources.catalog_columns import CatalogOptions
from taxolake.sources.labels import BadRow, as_text, read_labels
from taxolake.sources.records import Broken, read_file
from taxolake.sources.spreadsheet import unguarded
from taxolake.sources.text_file import Source, check_encoding

SHOWN_FAULTS = 5


@dataclass(frozen=True)
class _Decision:
    line: int
    labels: list[str]


@job("correct")
def correct(
    lake: Warehouse, file: Source, *, model: str, new_categories: bool = False, encoding: str = "utf-8"
) -> dict[str, Any]:
    """Apply the `decision` column of a file that `review` wrote. Rows where it is empty stay undecided.

    A decision is a category (several are separated by `|` for a multi-label model), `ok` for the first candidate, or
    `#2` or `#3`. Unknown categories are taken for typing errors, unless `new_categories` is set.
    """
    store = ModelStore(lake)
    version = store.find(model)
    model, classifier = version["model"], load_version(lake, version)
    retired = retired_in(version) | retired_in(store.find(model))
    decisions, rows = _read_decisions(lake, file, encoding, classifier, retired, new_categories)
    with lake.step("Applying the decisions"):
        reviewed = look_up_rows(lake, decisions.keys())
        if decisions and not reviewed:
            raise TaxolakeError(f"No row of {file} was reviewed in this warehouse, or its column `key` was changed.")
        _refuse(file, _contradictions(decisions, reviewed))
        if reviewed:
            decided = [row | {"labels": decisions[key].labels} for key, row in reviewed.items()]
            publish_decisions(lake, store_decisions(lake, model, decided, classifier))
    return {
        "model": model,
        "rows_read": rows,
        "rows_corrected": len(reviewed),
        "rows_undecided": rows - len(decisions),
        "rows_changed_since_review": len(decisions) - len(reviewed),
    }


def _contradictions(decisions: dict[str, _Decision], reviewed: dict[str, dict[str, str]]) -> list[str]:
    """Rows of one file may be in any order, so none of them is the latest."""
    first: dict[int, _Decision] = {}
    faults = []
    for key, decision in decisions.items():
        earlier = first.setdefault(text_key(reviewed[key]["text"]), decision) if key in reviewed else decision
        if set(earlier.labels) != set(decision.labels):
            faults.append(f"line {decision.line} decides the text of line {earlier.line} again, and differently")
    return faults


def _refuse(file: Source, faults: list[str]) -> None:
    """One faulty row refuses the whole file, so that none is overlooked."""
    if faults:
        more = f"; and {len(faults) - SHOWN_FAULTS} more" if len(faults) > SHOWN_FAULTS else ""
        raise TaxolakeError(f"Nothing was corrected. In {file}, {'; '.join(faults[:SHOWN_FAULTS])}{more}.")


def _read_decisions(
    lake: Warehouse, file: Source, encoding: str, classifier: Classifier, retired: Set[str], new_categories: bool
) -> tuple[dict[str, _Decision], int]:
    """The decisions by key, and the number of rows."""
    check_encoding(encoding)
    candidates = [f"candidate_{rank}" for rank in range(1, CANDIDATES + 1)]
    options = CatalogOptions(text_columns=candidates, label_columns=["decision"], id_column="key", encoding=encoding)
    records, spellings = read_file(input_file(lake, file), options), _spellings(classifier.hierarchy)
    decisions: dict[str, _Decision] = {}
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
            chosen = (part.strip() for part in parts if part.strip())
            labels = [_category(part, offered, spellings, retired, new_categories) for part in chosen]
            if labels and not key:
                raise BadRow("has no key")
            if labels and decisions.setdefault(key.lower(), _Decision(line, labels)).labels != labels:
                raise BadRow("decides a row again, and differently")
        except BadRow as error:
            faults.append(f"line {line} {error}")
    _refuse(file, faults)
    return decisions, rows


def _category(
    decision: str, offered: list[str], spellings: dict[str, set[str]], retired: Set[str], new_categories: bool
) -> str:
    chosen = {"ok": 0, **{f"#{rank + 1}": rank for rank in range(CANDIDATES)}}.get(decision.lower())
    if chosen is not None and decision not in spellings.get(decision, ()):
        decision = offered[chosen]
    if not (labels := read_labels(decision, None)):
        raise BadRow("chooses a candidate that is not there")
    matches = spellings.get(labels[0]) or spellings.get(_loosely(labels[0])) or set()
    if len(matches) > 1 and labels[0] not in matches:
        raise BadRow(f"says {decision!r}, which may be {' or '.join(map(repr, sorted(matches)[:3]))}")
    category = next(iter(matches)) if len(matches) == 1 else labels[0]
    if is_retired(category, retired):
        raise BadRow(f"says {decision!r}, which was renamed or removed in the training data")
    if not (matches or new_categories):
        raise BadRow(f"says {decision!r}, which is no category of the model (--new-categories allows that)")
    return category


def _spellings(hierarchy: Hierarchy) -> dict[str, set[str]]:
    """What a person or a spreadsheet may make of a category: its own name, other letter case, no leading zeros."""
    spellings: dict[str, set[str]] = {}
    for key, name in zip(hierarchy.keys, hierarchy.names, strict=True):
        for spelling in key, _loosely(key), _loosely(name):
            spellings.setdefault(spelling, set()).add(key)
    return spellings


def _loosely(label: str) -> str:
    return re.sub(r"^0+(?=\d+$)", "", label.casefold())
