"""Tables that both halves share: rejected rows, models and the run log."""

import pyarrow as pa

from taxolake.lake.table import BOOL, DOUBLE, INT, LONG, TEXT, TIME, Table, array, column

REJECTED_ROWS = Table(
    "rejected_rows",
    "Input rows that could not be stored.",
    [
        column("kind", TEXT, "`dataset` or `graph`"),
        column("name", TEXT, "The data set or graph that was being ingested"),
    ],
    [
        column("source", TEXT, "The file"),
        column("line", LONG, "The row's line in that file, from 1"),
        column("reason", TEXT, "Why it was rejected"),
        column("raw", TEXT, "The row as it was read"),
        column("id", TEXT, "A catalog row's id, where it could be read"),
    ],
)

MODELS = Table(
    "models",
    "One row for each model version. A version's contents never change.",
    [column("kind", TEXT, "`classifier` or `polysemy`"), column("model", TEXT, "The model's name")],
    [
        column("version", INT, "From 1, in the order of training"),
        column("live", BOOL, "Whether this is the version that the bare name means"),
        column(
            "replaced", INT, "Where `rollback` goes from this version; after one, only the withdrawn version has it"
        ),
        column("method", TEXT, "How it was trained"),
        column("trained_on", TEXT, "The data set or graph"),
        column("created_at", TIME, "When training ended"),
        column("size_bytes", LONG, "Size of its arrays"),
        column("summary", TEXT, "JSON: counts, held-out scores and settings of the training"),
        column("artifact", TEXT, "Its slice of `model_arrays`"),
        column("format_version", INT, "The layout of those arrays"),
    ],
)

MODEL_ARRAYS = Table(
    "model_arrays",
    "The contents of models, as plain arrays. No model is a pickle.",
    [column("artifact", TEXT, "As in `models`")],
    [
        column("name", TEXT, "The array's name; `description` is UTF-8 JSON"),
        column("dtype", TEXT, "NumPy's code for its element type, such as `<f4`"),
        column("shape", array(LONG), "Its dimensions"),
        column("offset", LONG, "Where this piece starts in the array, in bytes"),
        column("data", pa.binary(), "The piece, in row-major order"),
    ],
)

RUNS = Table(
    "runs",
    "One row for each job that writes.",
    [],
    [
        column("run_id", TEXT, "Unique"),
        column("job", TEXT, "The command"),
        column("started_at", TIME, "When it started"),
        column("seconds", DOUBLE, "How long it took"),
        column("outcome", TEXT, "`succeeded`, `failed`, or `unfinished` while it runs and if it was killed"),
        column("inputs", TEXT, "JSON: its arguments"),
        column("settings", TEXT, "JSON: the settings that differed from the defaults, without Spark properties"),
        column("result", TEXT, "JSON: its counts and scores"),
        column("error", TEXT, "Why it failed"),
    ],
)
