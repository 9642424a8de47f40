"""`promote` and `rollback`: which version of a model is live."""

from functools import partial
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from taxolake.classify.training_set import TEXT_HASH, labelled
from taxolake.errors import TaxolakeError
from taxolake.lake.model_store import ModelStore, Version, make_live, split_reference
from taxolake.lake.run_log import job
from taxolake.lake.slice import Slice, despite_other_writers
from taxolake.lake.tables.catalog import PREDICTIONS, TRAINING_TEXTS
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.data import Data, Dataset, open_data
from taxolake.pipeline.predict import Predictor, with_decisions
from taxolake.pipeline.train import with_corrections

MIN_ROWS = 20
SHOWN_MOVES = 20


@job("promote")
def promote(
    lake: Warehouse,
    model: str,
    version: int | str,
    *,
    data: Data | None = None,
    force: bool = False,
    if_better: bool = False,
    dry_run: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Make `version` (a number or `latest`) live, unless it is worse than the live one on rows that neither trained on.

    Those rows come from `data`, or else from the version's own data set. A worse version is an error; with
    `if_better` it is a result, and with `force` it goes live. `options` are those of `CatalogOptions`.
    """
    store = ModelStore(lake)
    live = _live(store, model)
    if version != "latest" and not str(version).isdecimal():
        raise TaxolakeError(f"The version must be a number or `latest`, not {version!r}.")
    candidate = store.versions(model)[-1] if version == "latest" else store.find(f"{model}@{version}")
    result = {"model": model, "version": candidate["version"], "previous_version": live["version"]}
    if candidate["live"]:
        return result | {"promoted": False, "note": "It is live already."}
    if data:
        with open_data(lake, data, **options) as dataset:
            comparison = _compare(dataset, live, candidate)
    else:
        comparison = _compare(Dataset.stored(lake, candidate["trained_on"]), live, candidate)
    if comparison["rows_compared"] < MIN_ROWS and not force:
        raise TaxolakeError(
            f"Only {comparison['rows_compared']} labelled rows are new to both versions, and a comparison needs "
            f"{MIN_ROWS}. Give labelled rows that neither trained on with --data, or use --force."
        )
    worse = comparison.get("f1", 0) < comparison.get("previous_f1", 0) - lake.settings.held_out.tolerance
    if worse and not (force or if_better or dry_run):
        raise TaxolakeError(
            f"Version {candidate['version']} is worse than the live version {live['version']}: F1 "
            f"{comparison['f1']:.4f} against {comparison['previous_f1']:.4f} on {comparison['rows_compared']:,} rows. "
            "--dry-run shows what would move, and --force promotes it anyway."
        )
    promoted = not dry_run and (force or not worse)

    def switch(versions: list[Version]) -> None:
        _require_still_live(versions, live)
        make_live(versions, candidate["version"])

    if promoted:
        store.change(model, switch)
    return result | {"promoted": promoted, "worse": worse} | comparison


@job("rollback")
def rollback(lake: Warehouse, model: str) -> dict[str, Any]:
    """Go back to the version that was live before, and rescore with it every row that the withdrawn one published."""
    store = ModelStore(lake)
    live = _live(store, model)
    if live["replaced"] is None:
        raise TaxolakeError(
            f"Version {live['version']} of {model!r} replaced no other, so there is nothing to go back to."
        )
    earlier = store.find(f"{model}@{live['replaced']}")
    datasets = lake.slice(PREDICTIONS, model=model).values_of("dataset")
    # The predictions come first: after a crash a rerun then finishes this rollback instead of starting the next.
    with lake.step("Repairing the published predictions"):
        targets = [lake.slice(PREDICTIONS, dataset=dataset, model=model) for dataset in datasets]
        repaired = sum(despite_other_writers(partial(_repair, target, live, earlier)) for target in targets)

    def switch(versions: list[Version]) -> None:
        _require_still_live(versions, live)
        versions[live["version"] - 1] |= {"live": False, "replaced": None}
        versions[earlier["version"] - 1]["live"] = True

    store.change(model, switch)
    return {
        "model": model,
        "version": earlier["version"],
        "withdrawn_version": live["version"],
        "rows_repaired": repaired,
    }


def _live(store: ModelStore, model: str) -> Version:
    if split_reference(model)[1] is not None:
        raise TaxolakeError(f"Give the model's name without a version, not {model!r}.")
    return store.find(model)


def _require_still_live(versions: list[Version], live: Version) -> None:
    if not versions[live["version"] - 1]["live"]:
        raise TaxolakeError(
            "Another job changed the live version meanwhile. Look at `taxolake models`, then try again."
        )


def _compare(dataset: Dataset, live: Version, candidate: Version) -> dict[str, Any]:
    lake, rows = dataset.lake, labelled(with_corrections(dataset, live["model"])[0])
    for version in live, candidate:
        trained = lake.slice(TRAINING_TEXTS, artifact=version["artifact"]).read()
        rows = rows.join(trained, F.expr(TEXT_HASH) == trained["text_hash"], "left_anti")
    with lake.step("Comparing the versions"), lake.scratch() as scratch:
        rows = lake.stored(rows, scratch)
        comparison: dict[str, Any] = {"rows_compared": rows.count()}
        if comparison["rows_compared"] < MIN_ROWS:
            return comparison
        before, after = (Predictor(lake, version).on_spark for version in (live, candidate))
        multi_label = before.classifier.multi_label or after.classifier.multi_label
        for name, scorer in ("previous_f1", before), ("f1", after):
            comparison[name] = scorer.tally(rows)[1].overall(multi_label)["micro_f1" if multi_label else "weighted_f1"]
        first = before.predict(rows.select("text")).select("text", F.col("path").alias("from"))
        return comparison | _moves(lake, after.predict(first).withColumnRenamed("path", "to"))


def _moves(lake: Warehouse, both: DataFrame) -> dict[str, Any]:
    pairs = (
        both.where("`from` != `to`")
        .groupBy("from", "to")
        .agg(F.count("*").alias("rows"), F.min("text").alias("example"))
    )
    commonest = pairs.withColumn("moved", F.expr("sum(rows) over ()")).orderBy(F.desc("rows"), "from", "to")
    moves = lake.collect(commonest.limit(SHOWN_MOVES))
    return {
        "rows_moved": moves["moved"][0].as_py() if len(moves) else 0,
        "moves": moves.drop_columns("moved").to_pylist(),
    }


def _repair(target: Slice, withdrawn: Version, earlier: Version) -> int:
    lake, files = target.lake, target.files()
    published, is_withdrawn = target.read(files), F.col("version") == withdrawn["version"]
    runs = lake.collect(published.where(is_withdrawn).groupBy("top_k", "precision").count()).to_pylist()
    rows = published.where(~is_withdrawn)
    with lake.scratch() as scratch:
        for number, run in enumerate(runs):
            same_options = (F.col("top_k") == run["top_k"]) & F.col("precision").eqNullSafe(run["precision"])
            predictor = Predictor(lake, earlier, run["top_k"], run["precision"])
            stale = published.where(is_withdrawn & same_options)
            rows = rows.unionByName(predictor.score(stale, scratch / str(number)))
        if runs:
            target.replace(with_decisions(target, rows), unchanged=files)
    return sum(run["count"] for run in runs)
