"""Tables that `featurize` writes."""

from taxolake.lake.table import FLOAT, INT, LONG, TEXT, Table, array, column

_DATASET = column("dataset", TEXT, "The data set's name")
_ID = column("id", TEXT, "As in `items`")
_MADE_FROM = column("made_from", TEXT, "A hash of the rows and settings; `train` reads the table while it is current")

VOCABULARY = Table(
    "vocabulary",
    "The words of the bag of words.",
    [_DATASET],
    [
        column("word_id", INT, "From 0, the most frequent first"),
        column("word", TEXT, "The word"),
        column("texts", LONG, "How many texts have it"),
        _MADE_FROM,
    ],
)

BOW_FEATURES = Table(
    "bow_features",
    "The binary bag of words of each row.",
    [_DATASET],
    [_ID, column("word_ids", array(INT), "The distinct words that the text has, in ascending order")],
)

WORD_VECTORS = Table(
    "word_vectors",
    "Skip-gram vectors of words.",
    [_DATASET],
    [column("word", TEXT, "The word"), column("vector", array(FLOAT), "Its vector"), _MADE_FROM],
)

WORD2VEC_FEATURES = Table(
    "word2vec_features",
    "The title vector of each row.",
    [_DATASET],
    [_ID, column("vector", array(FLOAT), "The sum of its words' vectors; zeros if none has one")],
)

DOCUMENTS = Table(
    "documents",
    "Each row's text as the level-based networks read it.",
    [_DATASET],
    [_ID, column("stems", array(TEXT), "The stems of its words, in their order and without stop words")],
)

STEM_VECTORS = Table(
    "stem_vectors",
    "Skip-gram vectors of the stems in `documents`.",
    [_DATASET],
    [column("word", TEXT, "The stem"), column("vector", array(FLOAT), "Its vector"), _MADE_FROM],
)
