import pytest
from pyspark.sql import functions as F

from taxolake.classify.node_tasks import _partition_keys


@pytest.mark.parametrize("tasks", [1, 4, 37])
def test_spark_sends_each_tasks_key_to_its_own_partition(lake, tasks):
    keys = F.explode(F.array(*map(F.lit, _partition_keys(tasks).tolist())))
    rows = lake.spark.range(1).select(keys.alias("task")).repartition(tasks, "task")
    placed = dict(rows.select("task", F.spark_partition_id()).collect())
    assert [placed[key] for key in _partition_keys(tasks)] == list(range(tasks))
