"""`predict`: the category of every row, published in `predictions` and optionally written to a file."""

import contextlib
from typing import Any

import pyarrow.compute as pc
import pyarrow.dataset as ds
from pyspark.sql import DataFrame

from taxolake.classify.familiarity import UNFAMILIAR
from taxolake.errors import TaxolakeError
from taxolake.lake.folder import Folder
from taxolake.lake.model_store import ModelStore
from taxolake.lake.run_log import job
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.data import Data, Dataset, open_data
from taxolake.pipeline.ingest import rejected_rows
from taxolake.pipeline.models import columns_of
from taxolake.pipeline.output_file import check_output
from taxolake.pipeline.prediction_file import FORMATS, write_predictions
from taxolake.pipeline.predictor import Predictions
from taxolake.pipeline.publishing import not_live_note, up_to_date_predictions
from taxolake.sources.text_file import Source

MAX_TOP_K = 100
ALARMING_SHARE, ALARMING_ROWS = 4 * UNFAMILIAR, 5
"""So many unfamiliar rows are no longer chance."""


@job("predict")
def predict(
    lake: Warehouse,
    data: Data,
    *,
    model: str,
    output: Source | None = None,
    top_k: int = 1,
    precision: float | str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Categorise the rows of `data`. Rows that the same version already scored with the same options are kept.

    With `precision`, each row gets the deepest category that keeps the accepted rows right that often, or none. The
    data set remembers this gate for the model, until `precision="none"` takes it off. Only the live version publishes.
    `output` is a .tsv, .csv, .jsonl or .parquet file with a line for each input row. `options` are those of
    `CatalogOptions`.
    """
    if not 1 <= top_k <= MAX_TOP_K:
        raise TaxolakeError(f"--top-k must lie between 1 and {MAX_TOP_K}.")
    given = {"top_k": top_k} | ({} if precision is None else {"precision": _gate(precision)})
    if output is not None:
        check_output(lake, output, FORMATS, data, options.get("taxonomy"))
    columns = columns_of(ModelStore(lake).find(model))
    with (
        open_data(lake, data, model_columns=columns, needs_labels=False, **options) as dataset,
        lake.scratch() as scratch,
    ):
        with lake.step("Predicting"):
            predictions = up_to_date_predictions(dataset, model, scratch, given)
            counts = _count(predictions.scan()) | {"rows_scored": predictions.scored}
        predictor = predictions.predictor
        if output is not None:
            with lake.step(f"Writing {output}"):
                lines = _input_rows(dataset, predictions, scratch / "superseded")
                write_predictions(lake, lines, output, predictor.classifier.multi_label)
    rows, precision, thresholds = counts["rows"], predictor.precision, predictor.thresholds
    result = {"model": predictor.version["model"], "version": predictor.version["version"], **dataset.counts}
    result |= {name: counts[name] for name in ("rows", "rows_scored", "rows_without_text", "rows_corrected")}
    result |= {"published": predictions.published, "precision": precision}
    notes = [] if predictions.published else [not_live_note(predictor.version)]
    if counts["ranked"]:
        result["unfamiliar_share"] = (share := counts["unfamiliar"] / counts["ranked"])
        if share > ALARMING_SHARE and counts["unfamiliar"] >= ALARMING_ROWS:
            notes.append(
                f"{share:.0%} of the rows are unlike the training rows, where about {UNFAMILIAR:.0%} is usual. If the "
                "model has no category for them, its confidence and its precision don't hold."
            )
    if thresholds:
        result |= {
            "coverage": counts["accepted"] / rows,
            "leaf_coverage": counts["whole"] / rows,
            "rows_accepted_at_leaf": counts["whole"],
            "rows_backed_off": counts["accepted"] - counts["whole"],
            "rows_to_review": rows - counts["accepted"],
        }
        if thresholds.accept_nothing:
            checked = predictor.classifier.record.unit_count
            notes.append(
                f"Too little evidence: the model's {checked:,} held-out products can't promise a precision of "
                f"{precision}, so it accepts no new product. Train on more products, or lower the target."
            )
    result |= predictor.decisions.retired_listing | ({"note": " ".join(notes)} if notes else {})
    return result | ({"output": str(output)} if output is not None else {})


def _gate(precision: float | str) -> float | None:
    if str(precision).lower() == "none":
        return None
    with contextlib.suppress(ValueError):
        if 0 < float(precision) < 1:
            return float(precision)
    raise TaxolakeError(f"The precision must lie between 0 and 1, such as 0.95, or be `none`, not {precision}.")


def _count(predictions: ds.Dataset) -> dict[str, int]:
    path, accepted = pc.field("path"), pc.field("accepted_path")
    conditions = {
        "rows": pc.scalar(True),
        "rows_without_text": path.is_null(),
        "rows_corrected": pc.field("decided_by") == "person",
        "accepted": accepted.is_valid(),
        "whole": accepted == path,
        "ranked": pc.field("familiarity").is_valid(),
        "unfamiliar": pc.field("familiarity") < UNFAMILIAR,
    }
    counts = dict.fromkeys(conditions, 0)
    for batch in predictions.to_batches(columns=conditions):
        counts = {name: count + batch[name].true_count for name, count in counts.items()}
    return counts


def _input_rows(dataset: Dataset, predictions: Predictions, scratch: Folder) -> DataFrame:
    """The predictions, and the input's rows that the data set does not hold."""
    rows, ingested = predictions.read(), dataset.ingested
    if ingested and ingested.superseded is not None and ingested.counts["rows_merged"]:
        rows = rows.unionByName(predictions.predictor.score(ingested.superseded, scratch).read())
    if ingested and ingested.counts["rows_rejected"]:
        rejected = rejected_rows(dataset.lake, ingested.staged)
        rejected = rejected.selectExpr("id", "raw as text", "position", "concat('rejected: ', reason) as reason")
        rows = rows.unionByName(rejected, allowMissingColumns=True)
    return rows
