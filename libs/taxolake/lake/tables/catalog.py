"""Tables of catalogs and their predictions."""

import pyarrow as pa

from taxolake.lake.table import BOOL, DOUBLE, INT, LONG, TEXT, TIME, Table, array, column

DATASET = column("dataset", TEXT, "The data set's name")
MODEL = column("model", TEXT, "The model's name")
ID = column("id", TEXT, "Unique in its data set; the row's position, from 0, where the file has no id column")

ITEMS = Table(
    "items",
    "The titles or documents of each data set.",
    [DATASET],
    [
        ID,
        column("text", TEXT, "The text as given; several text columns are joined by the character U+001F"),
        column("labels", array(TEXT), "Its categories, as in `categories.category`; empty if it has none"),
        column("position", LONG, "Its place in the input, from 0"),
        column("family", TEXT, "The product that it is a variant of, from `--group-column`"),
        column("as_of", TIME, "The latest `--as-of` that it was ingested with"),
    ],
)

DATASETS = Table(
    "datasets",
    "How each data set was read. One that an older release stored may have no row.",
    [DATASET],
    [
        column("sources", array(TEXT), "The files or folders that it was read from; empty once rows are appended"),
        column("input_columns", array(TEXT), "Their columns: `1`, `2` and so on where there was no header"),
        column("text_columns", array(TEXT), "The columns that `items.text` joins"),
        column("text_named", BOOL, "Whether `--text-column` named them"),
        column("label_columns", array(TEXT), "The column of labels, or one for each level"),
        column("label_separator", TEXT, "Its `--label-separator`"),
        column("id_column", TEXT, "Null where the ids are positions"),
        column("group_column", TEXT, "The column that `items.family` comes from"),
        column("width", INT, "The number of fields in a row, where there was no header"),
    ],
)

CATEGORIES = Table(
    "categories",
    "The hierarchy of each data set: its taxonomy, or else the paths of its labels.",
    [DATASET],
    [
        column("category", TEXT, "A path such as `A>B`, or a node id where the labels are node ids"),
        column("name", TEXT, "Its own name"),
        column("parents", array(TEXT), "Empty at the top level"),
        column("level", INT, "The length of its longest path from the top, from 1"),
        column("rows", LONG, "Labels that name exactly this category"),
        column("declared", BOOL, "Whether it comes from a taxonomy file"),
    ],
)

CANDIDATE = pa.struct([("path", TEXT), ("confidence", DOUBLE)])

PREDICTIONS = Table(
    "predictions",
    "The current category of each row, by each model.",
    [DATASET, MODEL],
    [
        ID,
        column("text", TEXT, "The text that was scored"),
        column("position", LONG, "As in `items`"),
        column("version", INT, "The model version that scored the row"),
        column("path", TEXT, "The best category, in the form of the training labels; null if the row has no text"),
        column("confidence", DOUBLE, "The calibrated probability that `path` is right"),
        column("level_confidence", array(DOUBLE), "The same for each step of the path, from the top"),
        column("candidates", array(CANDIDATE), "The top-k categories, best first, or a multi-label model's labels"),
        column("labels", array(TEXT), "A multi-label model's categories, with all their ancestors"),
        column("accepted_path", TEXT, "The part of `path` that meets `--precision`; null sends the row to review"),
        column("decided_by", TEXT, "`model` or `person`"),
        column("reason", TEXT, "Why the row has no category or can't be accepted"),
        column("top_k", INT, "The `--top-k` of the run that scored the row"),
        column("precision", DOUBLE, "The gate, which later runs keep; without one every path is accepted"),
        column("accepted_confidence", DOUBLE, "The calibrated probability that `accepted_path` is right"),
        column("familiarity", DOUBLE, "The share of held-out rows that were no more like the training rows than this"),
    ],
)

METRICS = Table(
    "metrics",
    "Scores of the last `evaluate` of each model version on each data set.",
    [DATASET, MODEL, column("version", INT, "The model's version")],
    [
        column("scope", TEXT, "`overall`, `level`, `category` or `calibration`"),
        column("level", INT, "The level, for the scopes `level` and `category`"),
        column("category", TEXT, "The category, or the upper edge of a calibration bin"),
        column("metric", TEXT, "Such as `weighted_f1`"),
        column("value", DOUBLE, "The score"),
    ],
)

CORRECTIONS = Table(
    "corrections",
    "Categories that people decided. They override predictions and join the model's next training.",
    [MODEL],
    [
        column("dataset", TEXT, "Where the row was reviewed; the decision holds in every data set"),
        ID,
        column("text", TEXT, "The text that the person saw"),
        column("labels", array(TEXT), "The categories that they chose"),
        column("closed_labels", array(TEXT), "For a multi-label model, the same with all their ancestors"),
        column("corrected_at", TIME, "When `correct` read it"),
    ],
)

TRAINING_TEXTS = Table(
    "training_texts",
    "Which texts each model version trained on, so that `promote` can compare on others.",
    [column("artifact", TEXT, "As in `models`")],
    [column("text_hash", LONG, "`xxhash64(lower(text))`")],
)

SUGGESTION = pa.struct([("path", TEXT), ("confidence", DOUBLE), ("words", array(TEXT))])

REVIEW_QUEUE = Table(
    "review_queue",
    "The rows that the last `review` listed.",
    [DATASET, MODEL, column("kind", TEXT, "`predictions`, or `labels` for `review --labels`")],
    [
        column("rank", INT, "From 1, the most useful first"),
        column("key", TEXT, "Names the row and its text to `correct`, in a form that spreadsheets leave alone"),
        ID,
        column("text", TEXT, "The row's text"),
        column("current", TEXT, "Its accepted path or, for `labels`, its own label"),
        column("candidates", array(SUGGESTION), "The top categories, each with the words that speak most for it"),
        column("ambiguous_words", array(TEXT), "Its words that `polysemy` marks as ambiguous"),
    ],
)
