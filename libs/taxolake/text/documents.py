"""The document preparation of Klungpornkun and Vateekul (2019) on Spark NLP: tokens, no stop words, stems."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.ml import Pipeline
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from taxolake.lake import jars
from taxolake.lake.table import TEXT
from taxolake.lake.warehouse import Warehouse
from taxolake.settings.methods import DocumentSettings, SkipGramSettings
from taxolake.text.stems import Stems
from taxolake.text.tokens import tokenise

_DOCUMENT, _TOKENS, _KEPT, _STEMS = (f"_nlp_{name}" for name in ("document", "tokens", "kept", "stems"))


def prepare_documents(lake: Warehouse, rows: DataFrame, settings: DocumentSettings) -> DataFrame:
    """Rewrite `text` as its stems with a space between them. Other columns are kept, and a null text stays null."""
    stages = _tokeniser(lake)
    from sparknlp.annotator import Stemmer, StopWordsCleaner

    result = _TOKENS
    if settings.remove_stop_words:
        stages.append(StopWordsCleaner().setInputCols(result).setOutputCol(result := _KEPT).setCaseSensitive(True))
    if settings.stemmer == "porter":
        stages.append(Stemmer().setInputCols(result).setOutputCol(result := _STEMS))
    # Spark NLP's Normalizer deletes digits, and nothing in it folds widths or splits ideographs.
    folded = _rewrite_words(rows, tokenise)
    annotated = Pipeline(stages=stages).fit(folded).transform(folded)
    stems = F.when(F.col("text").isNotNull(), F.array_join(f"{result}.result", " "))
    prepared = annotated.withColumn("text", stems).select(rows.columns)
    if settings.stemmer != "lancaster":
        return prepared
    return _rewrite_words(prepared, Stems("lancaster", pa.array([], TEXT), pa.array([], TEXT)))


def learn_stems(lake: Warehouse, rows: DataFrame, settings: DocumentSettings) -> Stems:
    """What `prepare_documents` does to the words of `text`. No stage looks at context, so each word goes once."""

    def words(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield pa.record_batch([pc.unique(pc.list_flatten(tokenise(batch["text"])))], ["word"])

    distinct = rows.select("text").mapInArrow(words, "word string").distinct()
    found = lake.collect(prepare_documents(lake, distinct.withColumn("text", F.col("word")), settings))
    return Stems(settings.stemmer, *(found[name].cast(TEXT).combine_chunks() for name in ("word", "text")))


def spark_nlp_vectors(lake: Warehouse, corpus: DataFrame, settings: SkipGramSettings, passes: int) -> DataFrame:
    """`word` and `vector`, by Spark NLP's Word2Vec, from the column `tokens`."""
    stages = _tokeniser(lake, pattern="\n")
    from sparknlp.annotator import Word2VecApproach

    word2vec = Word2VecApproach().setInputCols(_TOKENS).setOutputCol("embeddings").setSeed(lake.settings.seed)
    word2vec.setVectorSize(settings.dimension).setWindowSize(settings.window).setMinCount(settings.min_count)
    texts = corpus.select(F.array_join("tokens", "\n").alias("text"))
    fitted: Any = Pipeline(stages=[*stages, word2vec.setMaxIter(passes)]).fit(texts)
    fitted.transform(texts)  # the model shows its vectors only once it has been applied
    return fitted.stages[-1].getVectors()


def _tokeniser(lake: Warehouse, pattern: str = " ") -> list[Any]:
    lake.require(jars.SPARK_NLP)
    from sparknlp.annotator import RegexTokenizer
    from sparknlp.base import DocumentAssembler

    return [
        DocumentAssembler().setInputCol("text").setOutputCol(_DOCUMENT),
        RegexTokenizer().setInputCols(_DOCUMENT).setOutputCol(_TOKENS).setPattern(pattern),
    ]


def _rewrite_words(rows: DataFrame, words_of: Callable[[pa.Array], pa.Array]) -> DataFrame:
    def rewrite(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            joined = pc.if_else(pc.is_valid(batch["text"]), pc.binary_join(words_of(batch["text"]), " "), None)
            yield batch.set_column(batch.schema.get_field_index("text"), "text", joined)

    return rows.mapInArrow(rewrite, rows.schema)
