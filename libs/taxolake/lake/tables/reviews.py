"""The table that keeps review files valid."""

from taxolake.lake.table import TEXT, Table, column
from taxolake.lake.tables.catalog import DATASET, ID

REVIEWED_ROWS = Table(
    "reviewed_rows",
    "Every row that a `review` has listed, so that `correct` finds it after its data set has changed.",
    [DATASET],
    [column("key", TEXT, "As in `review_queue`"), ID, column("text", TEXT, "The row's text when it was listed")],
)
