from delta.tables import DeltaTable
from graphframes import GraphFrame
from pyspark.ml import Pipeline
from sparknlp.annotator import Stemmer, Tokenizer
from sparknlp.base import DocumentAssembler

from taxolake.lake import jars


def test_spark_delta_graphframes_and_spark_nlp_work_together(lake, tmp_path):
    spark, path = lake.spark, str(tmp_path / "edges")
    lake.require(jars.GRAPHFRAMES)
    lake.require(jars.SPARK_NLP)

    def edges(values):
        return spark.sql(f"select bigint(src) src, bigint(dst) dst, text from values {values} as t(src, dst, text)")

    edges("(0, 1, 'old'), (2, 3, 'cats')").write.format("delta").save(path)
    table = DeltaTable.forPath(spark, path)
    changes = edges("(0, 1, 'running dogs'), (3, 4, 'birds')").alias("new")
    table.alias("old").merge(changes, "old.src = new.src").whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()
    table.optimize().executeCompaction()
    stored = spark.read.format("delta").load(path).localCheckpoint()
    assert table.detail().first().numFiles == 1

    components = GraphFrame(spark.range(5), stored).connectedComponents(algorithm="graphx")
    assert dict(components.collect()) == {0: 0, 1: 0, 2: 2, 3: 2, 4: 2}

    stages = [
        DocumentAssembler().setInputCol("text").setOutputCol("document"),
        Tokenizer().setInputCols("document").setOutputCol("token"),
        Stemmer().setInputCols("token").setOutputCol("stem"),
    ]
    stems = Pipeline(stages=stages).fit(stored).transform(stored).select("src", "stem.result")
    assert dict(stems.collect()) == {0: ["run", "dog"], 2: ["cat"], 3: ["bird"]}
