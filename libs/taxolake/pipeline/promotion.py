"""`promote` and `rollback`: which version of a model is live."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from taxolake.errors import TaxolakeError
from taxolake.lake.model_store import ModelStore, Version, go_back, just_withdrawn, make_live, split_reference
from taxolake.lake.run_log import job
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.corrections import Decisions, training_rows
from taxolake.pipeline.data import Data, Dataset, open_data, open_training_data
from taxolake.pipeline.models import columns_of
from taxolake.pipeline.predictor import Predictor
from taxolake.pipeline.publishing import repair_withdrawn
from taxolake.pipeline.training_texts import new_products
from taxolake.sources.catalog_columns import listed, same_columns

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
    """Make `version` (a number or `latest`) live, unless it is worse than the live one on products new to both.

    Their rows come from `data`, or else from the version's own data set. A worse version is an error; with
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
        opened = open_data(lake, data, model_columns=columns_of(candidate), **options)
    else:
        opened = open_training_data(lake, candidate["trained_on"], columns_of(candidate))
    with opened as dataset:
        comparison = _compare(dataset, live, candidate)
    if other_text := _other_text(live, candidate):
        comparison["note"] = f"{other_text} Both were given the same text, which favours the one that trained on it."
    if comparison["rows_compared"] < MIN_ROWS and not force:
        raise TaxolakeError(
            f"Only {comparison['rows_compared']} labelled rows are new to both versions, and a comparison needs "
            f"{MIN_ROWS}. Variants of a product that either trained on are not new. Give labelled rows of other "
            "products with --data, or use --force."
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
def rollback(lake: Warehouse, model: str, *, to: int | None = None) -> dict[str, Any]:
    """Go back to the version that was live before, or to the version `to`, and rescore what later ones published.

    Straight after a rollback, another without `to` goes no further back, so that a retry is safe.
    """
    store = ModelStore(lake)
    live, withdrawn = _live(store, model), just_withdrawn(store.versions(model))
    if to is not None:
        earlier = store.find(f"{model}@{to}")["version"]
    else:
        earlier = live["version"] if withdrawn else live["replaced"]
    if earlier is None:
        raise TaxolakeError(
            f"Version {live['version']} of {model!r} replaced no other, so there is nothing to go back to."
        )
    if earlier > live["version"] and earlier != live["replaced"]:
        raise TaxolakeError(f"Version {earlier} is newer than the live version {live['version']}: use `promote`.")

    def switch(versions: list[Version]) -> None:
        _require_still_live(versions, live)
        go_back(versions, earlier)

    # The switch comes first: a `predict` that commits after it starts over, and the repair finds any that was earlier.
    if switches := earlier != live["version"]:
        store.change(model, switch)
        withdrawn = live["version"]
    with lake.step("Repairing the published predictions"):
        repaired = repair_withdrawn(lake, model)
    result = {"model": model, "version": earlier, "withdrawn_version": withdrawn, "rows_repaired": repaired}
    if not switches:
        result["note"] = f"Version {earlier} is live already. --to VERSION goes further."
    elif repaired and (other_text := _other_text(store.find(f"{model}@{earlier}"), live)):
        result["note"] = f"{other_text} The published texts were scored as they are: run `predict` on the files again."
    return result


def _other_text(first: Version, second: Version) -> str | None:
    """Says so if the versions are known to read different columns."""
    ours, theirs = (columns_of(version).get("text_columns") for version in (first, second))
    if not (ours and theirs) or same_columns(ours, theirs):
        return None
    return f"Version {first['version']} reads {listed(ours)}, and version {second['version']} reads {listed(theirs)}."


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
    lake = dataset.lake
    with lake.step("Comparing the versions"), lake.scratch() as scratch:
        rows = training_rows(dataset, Decisions.for_version(lake, candidate), scratch)
        rows = new_products(dataset, rows, [live, candidate], scratch)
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
