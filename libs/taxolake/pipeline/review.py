"""`review`: the rows that most need a person, with what helps them decide."""

import codecs
import re
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from taxolake.classify.classifier import Classifier
from taxolake.classify.families import find_families
from taxolake.classify.fitting import fit_classifier
from taxolake.classify.scoring import SparkClassifier
from taxolake.errors import TaxolakeError
from taxolake.lake.folder import Folder
from taxolake.lake.model_store import ModelStore, Version
from taxolake.lake.run_log import job
from taxolake.lake.tables.catalog import REVIEW_QUEUE
from taxolake.lake.tables.graph import POLYSEMY
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.corrections import Decisions
from taxolake.pipeline.data import Data, Dataset, open_data
from taxolake.pipeline.ingest import stored_hierarchy
from taxolake.pipeline.models import columns_of
from taxolake.pipeline.output_file import check_output, create_output
from taxolake.pipeline.predictor import Predictor
from taxolake.pipeline.publishing import not_live_note, up_to_date_predictions
from taxolake.pipeline.reviewed_rows import CANDIDATES, MAX_ROWS, remember_rows, review_key
from taxolake.sources.spreadsheet import write_csv
from taxolake.sources.text_file import Source

SHOWN_ROWS = 10
SHOWN_CHARACTERS = 2000
AMBIGUOUS = 0.5
SUSPECT_CONFIDENCE = 0.6


@job("review")
def review(
    lake: Warehouse,
    data: Data,
    *,
    model: str,
    output: Source | None = None,
    limit: int = 500,
    labels: bool = False,
    graph: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """List up to `limit` rows of `data` in `review_queue` and, for `correct` to read back, in the CSV file `output`.

    Rows that nothing was accepted for come first, then those accepted at a parent, each from the least sure.
    With `labels`, lists labelled rows whose own label is probably wrong instead. Ambiguous words come from `graph`,
    or from every graph with polysemy scores. A version that is not live writes only `output`. `options` are those of
    `CatalogOptions`.
    """
    if not 1 <= limit <= MAX_ROWS:
        raise TaxolakeError(f"--limit must lie between 1 and {MAX_ROWS:,}.")
    if output is not None:
        check_output(lake, output, [".csv"], data, options.get("taxonomy"))
    if graph is not None and not lake.slice(POLYSEMY, graph=graph).count():
        raise TaxolakeError(f"The graph {graph!r} has no polysemy scores. Run `taxolake polysemy score` first.")
    version = ModelStore(lake).find(model)
    with open_data(lake, data, model_columns=columns_of(version), needs_labels=labels, **options) as dataset:
        if labels:
            with lake.scratch() as scratch:
                found = _suspect_labels(dataset, version, limit, scratch)
        else:
            version, found = _least_sure(dataset, model, limit)
    rows: list[dict[str, Any]] = [row | {"rank": rank} for rank, row in enumerate(found, 1)]
    ambiguous = _ambiguous_terms(lake, graph, {term for row in rows for term in _terms(row["text"])})
    for row in rows:
        row["ambiguous_words"] = [term for term in _terms(row["text"]) if term in ambiguous]
    queue = lake.slice(
        REVIEW_QUEUE, dataset=dataset.name, model=version["model"], kind="labels" if labels else "predictions"
    )
    listed = pa.Table.from_pylist(rows, REVIEW_QUEUE.file_schema)
    remember_rows(lake, dataset.name, listed)
    if version["live"]:
        queue.replace(listed)
    if output is not None:
        _write_sheet(lake, rows, output)
    first = [
        {
            "id": row["id"],
            "text": row["text"][:200],
            "current": row["current"],
            "suggestion": row["candidates"][0]["path"],
        }
        | {"confidence": row["candidates"][0]["confidence"]}
        for row in rows[:SHOWN_ROWS]
    ]
    return {
        "model": version["model"],
        "version": version["version"],
        **dataset.counts,
        "rows": len(rows),
        "published": version["live"],
        "output": output and str(output),
        "first_rows": first,
    } | ({} if version["live"] else {"note": not_live_note(version)})


def _least_sure(dataset: Dataset, model: str, limit: int) -> tuple[Version, list[dict[str, Any]]]:
    """The version that judged, and its rows. It scores with the options of the last `predict`."""
    lake = dataset.lake
    with lake.step("Choosing rows"), lake.scratch() as scratch:
        predictions = up_to_date_predictions(dataset, model, scratch, {}, publish_ungated=False)
        version = predictions.predictor.version
        is_open = "decided_by = 'model' and path is not null and (precision is null or not accepted_path <=> path)"
        order = F.col("accepted_path").isNotNull(), "confidence", "id"
        chosen = predictions.read().where(is_open).orderBy(*order).limit(limit)
        chosen = chosen.select(
            "id", "text", F.col("accepted_path").alias("current"), F.col("confidence").alias("sureness")
        )
        explainer = Predictor(lake, version, CANDIDATES)
        scored = explainer.on_spark.predict(chosen, top_k=CANDIDATES).withColumn("key", review_key(dataset.name))
        rows = lake.collect(scored).to_pylist()
    rows.sort(key=lambda row: (row["current"] is not None, row["sureness"], row["id"]))
    return version, [_explained(explainer.classifier, row) for row in rows]


def _suspect_labels(dataset: Dataset, version: Version, limit: int, scratch: Folder) -> list[dict[str, Any]]:
    """A model repeats the labels that it trained on, so each row's judge is a `linear` model new to its product."""
    lake, declared = dataset.lake, stored_hierarchy(dataset.lake, dataset.name, declared_only=True)
    families = find_families(lake, dataset.rows, scratch)
    fitted = fit_classifier(lake, dataset.name, families, declared, "linear", every_fold=True)
    judges = [replace(fitted.classifier, scorer=scorer) for scorer in fitted.fold_scorers]
    rows = fitted.data.rows.select("id", "text", "fold", F.col("labels").alias("own"))
    with lake.step("Judging the labels"):
        scored = [
            SparkClassifier(lake, judge).predict(rows.where(F.col("fold") == fold), top_k=CANDIDATES)
            for fold, judge in enumerate(judges)
        ]
        # A multi-label row's labels and the prediction may differ in depth, so there it takes no label in common.
        disagrees = "not arrays_overlap(own, coalesce(labels, array(path)))"
        suspects = (
            reduce(DataFrame.unionByName, scored).where(disagrees).where(F.col("confidence") >= SUSPECT_CONFIDENCE)
        )
        suspects = Decisions.for_version(lake, version).undecided(suspects)
        suspects = suspects.orderBy(F.desc("confidence"), "id").limit(limit)
        found = lake.collect(
            suspects.withColumns({"key": review_key(dataset.name), "current": F.array_join("own", "|")})
        )
    return [_explained(judges[row["fold"]], row) for row in found.to_pylist()]


def _explained(classifier: Classifier, row: dict[str, Any]) -> dict[str, Any]:
    candidates = row["candidates"][:CANDIDATES] or [{"path": row["path"], "confidence": row["confidence"]}]
    for candidate in candidates:
        candidate["words"] = classifier.scorer.explain(row["text"], classifier.hierarchy.index[candidate["path"]])
    return {name: row[name] for name in ("key", "id", "text", "current")} | {"candidates": candidates}


def _terms(text: str) -> list[str]:
    """The words and word pairs, spelt as the graph's terms are."""
    words = re.findall(r"[^\W_]+(?:['-][^\W_]+)*", text[:SHOWN_CHARACTERS].lower())
    return list(dict.fromkeys([*words, *map(" ".join, pairwise(words))]))


def _ambiguous_terms(lake: Warehouse, graph: str | None, terms: set[str]) -> set[str]:
    scores = lake.slice(POLYSEMY, **({"graph": graph} if graph else {}))
    if not terms or not scores.count():
        return set()
    with lake.scratch() as scratch:
        wanted = F.broadcast(lake.frame(pa.table({"term": list(terms)}), scratch))
        found = scores.read().where(F.col("probability") >= AMBIGUOUS).join(wanted, "term", "left_semi")
        return set(lake.collect(found.select("term"))["term"].to_pylist())


def _write_sheet(lake: Warehouse, rows: list[dict[str, Any]], output: Source) -> None:
    per_candidate = [
        f"{name}_{rank}" for rank in range(1, CANDIDATES + 1) for name in ("candidate", "confidence", "words")
    ]

    def cells(row: dict[str, Any]) -> list[Any]:
        listed = [
            cell
            for one in row["candidates"]
            for cell in (one["path"], round(one["confidence"], 3), ", ".join(one["words"]))
        ]
        listed += [None] * (len(per_candidate) - len(listed))
        return [
            row["id"],
            row["text"][:SHOWN_CHARACTERS],
            None,
            row["current"],
            *listed,
            ", ".join(row["ambiguous_words"]),
            row["key"],
        ]

    with create_output(lake, output) as file:
        file.write(codecs.BOM_UTF8)  # without it Excel reads UTF-8 as the local code page
        write_csv(
            file, ["id", "text", "decision", "current", *per_candidate, "ambiguous_words", "key"], map(cells, rows)
        )
