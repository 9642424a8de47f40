"""`predict --output`: one line for each input row, in the input's order."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.output_file import create_output
from taxolake.sources.catalog import file_at
from taxolake.sources.spreadsheet import write_csv
from taxolake.sources.text_file import Source

FORMATS = ".tsv", ".csv", ".jsonl", ".parquet"


def write_predictions(lake: Warehouse, rows: DataFrame, output: Source, multi_label: bool) -> None:
    """`rows` has the columns of `predictions`."""
    suffix, labels = file_at(lake, output).suffix, ["labels"] if multi_label else []
    names = ["id", "text", "path", "confidence", "accepted_path", *labels]
    names += ["level_confidence", "candidates", "decided_by", "reason", "accepted_confidence", "familiarity"]
    if suffix == ".jsonl":
        columns = [F.to_json(F.struct(*names), {"ignoreNullFields": "false"}).alias("line")]
    else:
        columns = [F.col(name) for name in (["text", "accepted_path"] if suffix == ".tsv" else names)]
    batches = lake.stream(rows.select("position", *columns).orderBy("position").drop("position"))
    with create_output(lake, output) as file:
        if suffix == ".csv":
            write_csv(file, names, (row.values() for batch in batches for row in batch.to_pylist()))
        elif suffix == ".parquet":
            first = next(batches)
            with pq.ParquetWriter(file, first.schema) as writer:
                writer.write_batch(first)
                for batch in batches:
                    writer.write_batch(batch)
        else:
            for batch in batches:
                file.write(_lines(batch["line"] if suffix == ".jsonl" else _tab_separated(batch)))


def _tab_separated(batch: pa.RecordBatch) -> pa.Array:
    cells = (pc.replace_substring_regex(column.fill_null(""), "[\t\r\n\x1f]", " ") for column in batch.columns)
    return pc.binary_join_element_wise(*cells, "\t")


def _lines(lines: pa.Array) -> pa.Buffer:
    ended = pc.binary_join_element_wise(lines, "", "\n")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(ended)], ended), "")[0].as_buffer()
