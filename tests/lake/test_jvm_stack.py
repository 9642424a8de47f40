import pyarrow as pa
from pyspark.ml import Pipeline
from sparknlp.annotator import Stemmer, Tokenizer
from sparknlp.base import DocumentAssembler

from taxolake.graph.components import label_components
from taxolake.lake import jars
from taxolake.lake.table import LONG, TEXT, Table, column

LINKS = Table("links", "", [], [column("src", LONG, ""), column("dst", LONG, ""), column("text", TEXT, "")])


def test_spark_delta_graphframes_and_spark_nlp_work_together(lake):
    lake.require(jars.SPARK_NLP)
    links = lake.slice(LINKS)
    links.replace(pa.table({"src": [0, 2, 3], "dst": [1, 3, 4], "text": ["running dogs", "cats", "birds"]}))
    stored = lake.spark.read.format("delta").load(links.log.folder.uri).localCheckpoint()

    assert dict(label_components(lake, stored).collect()) == {0: 0, 1: 0, 2: 2, 3: 2, 4: 2}

    stages = [
        DocumentAssembler().setInputCol("text").setOutputCol("document"),
        Tokenizer().setInputCols("document").setOutputCol("token"),
        Stemmer().setInputCols("token").setOutputCol("stem"),
    ]
    stems = Pipeline(stages=stages).fit(stored).transform(stored).select("src", "stem.result")
    assert dict(stems.collect()) == {0: ["run", "dog"], 2: ["cat"], 3: ["bird"]}
