"""Neighbourhood features on Spark: the graph is shipped once, and each task stages one shard of the terms."""

import functools
import hashlib
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from taxolake.graph.adjacency import Adjacency
from taxolake.graph.built import BuiltGraph
from taxolake.graph.index import GraphIndex
from taxolake.graph.neighbourhoods import FEATURES, neighbourhood_features, plan_shards
from taxolake.lake.folder import Folder
from taxolake.lake.shipping import Shipped, ship
from taxolake.lake.table import LONG
from taxolake.lake.tables.graph import TERM_FEATURES, TERMS

_SHARD = pa.schema(dict.fromkeys(("key", *FEATURES), LONG))


class _Work(NamedTuple):
    adjacency: Adjacency
    nodes: np.ndarray
    keys: np.ndarray
    bounds: np.ndarray
    """Where each shard starts in `nodes` and `keys`."""


def add_features(graph: BuiltGraph, index: GraphIndex, nodes: np.ndarray) -> dict[str, int]:
    """Compute and publish the features of those distinct `nodes` that have none yet."""
    lake, target = graph.lake, graph.lake.slice(TERM_FEATURES, graph=graph.name)
    present = target.files()
    known = target.read(present)
    missing = np.setdiff1d(nodes, nodes_of(graph, index, known), assume_unique=True) if present else nodes
    if not len(missing):
        return {"computed": 0, "shards": 0, "resumed_shards": 0}
    shards = plan_shards(index.adjacency, np.sort(missing), lake.settings.graph.partitions)
    folder = target.stage((graph.statistics["digest"], [hashlib.sha256(shard.data).hexdigest() for shard in shards]))
    finished = {entry.base_name for entry in folder.list(".parquet")}
    waiting = [shard for shard in range(len(shards)) if f"{shard}.parquet" not in finished]
    if waiting:
        with lake.step(f"Measuring the neighbourhoods of {len(missing):,} terms"):
            ordered, bounds = np.concatenate(shards), np.cumsum([0, *map(len, shards)])
            work = ship(lake.spark, _Work(index.adjacency, ordered, index.keys[ordered], bounds))
            write = functools.partial(_write_shard, work, folder, lake.settings.spark.task_memory_mb * 2**20)
            lake.spark.sparkContext.parallelize(waiting, len(waiting)).foreach(write)
    with lake.step("Publishing the features"):
        computed = lake.read_parquet([(folder / f"{shard}.parquet").uri for shard in range(len(shards))], _SHARD)
        named = graph.read(TERMS).select("term", index.key().alias("key")).join(computed, "key", "inner")
        staged = target.write(known.unionByName(named.drop("key")))
        graph.check_unchanged()
        target.publish(staged, unchanged=present)
    folder.delete()
    return {"computed": len(missing), "shards": len(shards), "resumed_shards": len(shards) - len(waiting)}


def nodes_of(graph: BuiltGraph, index: GraphIndex, terms: DataFrame) -> np.ndarray:
    """The nodes of a `term` column whose values are all in the graph."""
    return index.nodes.find(np.asarray(graph.lake.collect(terms.select(index.key().alias("key")))["key"]))


def _write_shard(work: Shipped[_Work], folder: Folder, memory_bytes: int, shard: int) -> None:
    adjacency, nodes, keys, bounds = work.load()
    rows = slice(bounds[shard], bounds[shard + 1])
    features = neighbourhood_features(adjacency, nodes[rows], memory_bytes=memory_bytes)
    folder.write_parquet(f"{shard}.parquet", pa.table([np.asarray(keys[rows]), *features.T], schema=_SHARD))
