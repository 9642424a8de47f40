"""The `terms` table: degrees, and weak components by GraphFrames after each task has contracted its own edges."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from taxolake.graph.contraction import BYTES_PER_EDGE, contract
from taxolake.lake import jars
from taxolake.lake.delta_log import DataFile
from taxolake.lake.folder import Folder
from taxolake.lake.slice import Slice
from taxolake.lake.table import LONG, TEXT
from taxolake.lake.tables.graph import TERMS
from taxolake.lake.warehouse import Warehouse

TASK_BITS = 20
_LOCAL_TERMS = pa.schema({"term": TEXT, "in_degree": LONG, "out_degree": LONG, "piece": LONG})
_PIECES = pa.schema({"piece": LONG, "name": TEXT, "size": LONG})


@dataclass(frozen=True)
class StagedTerms:
    folder: Folder
    components: int
    largest_component: int


def stage_terms(edges: Slice, files: Sequence[DataFile], terms: Slice) -> StagedTerms:
    """Stage the terms of the edges in `files`, which need not be published yet."""
    lake, table = edges.lake, edges.log.folder
    shares = [[table / file.path for file in share] for share in _shares(lake, files)]
    tasks = lake.spark.sparkContext.parallelize(list(enumerate(shares)), len(shares))
    if len(shares) == 1:  # its pieces are the components, and nothing remains to be joined
        folder = terms.stage()
        return StagedTerms(folder, *tasks.map(functools.partial(_write_final_terms, folder)).collect()[0])
    with lake.scratch() as scratch:
        tasks.foreach(functools.partial(_write_pieces, scratch))
        local_terms = lake.read_parquet([(scratch / "terms").uri], _LOCAL_TERMS)
        pieces = lake.read_parquet([(scratch / "pieces").uri], _PIECES)
        return _join_pieces(lake, local_terms, pieces, terms, scratch, partitions=max(4 * len(shares), lake.cores))


def _shares(lake: Warehouse, files: Sequence[DataFile]) -> list[Sequence[DataFile]]:
    """As few as fit a task's memory, since the more edges a task sees, the less it leaves."""
    needed = -(-sum(file.rows for file in files) * BYTES_PER_EDGE // (lake.settings.spark.task_memory_mb * 2**20))
    count = min(lake.settings.graph.partitions or needed, len(files))
    return [files[share::count] for share in range(count)]


def _read_edges(files: list[Folder]) -> pa.Table:
    return pq.read_table(
        [file.path for file in files],
        columns=["hyponym", "hypernym"],
        filesystem=files[0].filesystem,
        partitioning=None,
    )


def _write_final_terms(folder: Folder, task: tuple[int, list[Folder]]) -> tuple[int, int]:
    local = contract(_read_edges(task[1]))
    terms = local.terms.append_column("component", local.pieces["name"].take(local.terms["piece"]))
    folder.write_parquet("part-0.parquet", terms.select(TERMS.file_schema.names).cast(TERMS.file_schema))
    return len(local.pieces), local.pieces["size"][0].as_py()


def _write_pieces(scratch: Folder, task: tuple[int, list[Folder]]) -> None:
    number, local = task[0], contract(_read_edges(task[1]))
    # The task is in an id's low bits, so the least id among a term's pieces is that of one of the largest.
    ids = np.arange(len(local.pieces)) << TASK_BITS | number
    terms = local.terms.set_column(3, "piece", pa.array(ids[local.terms["piece"]]))
    (scratch / "terms").write_parquet(f"{number}.parquet", terms.cast(_LOCAL_TERMS))
    (scratch / "pieces").write_parquet(f"{number}.parquet", local.pieces.add_column(0, "piece", [ids]).cast(_PIECES))


def _join_pieces(
    lake: Warehouse, local_terms: DataFrame, pieces: DataFrame, target: Slice, scratch: Folder, partitions: int
) -> StagedTerms:
    """Pieces that share a term are one component. GraphFrames gets the graph of those links, on long ids."""
    sums = [F.sum(name).alias(name) for name in ("in_degree", "out_degree")]
    merged = (
        local_terms.repartition(partitions, "term").groupBy("term").agg(*sums, F.collect_list("piece").alias("pieces"))
    )
    terms = lake.stored(merged.withColumn("piece", F.array_min("pieces")), scratch)
    shared = terms.where(F.size("pieces") > 1).select(F.explode("pieces").alias("src"), F.col("piece").alias("dst"))
    links = lake.stored(shared.where(F.col("src") != F.col("dst")).distinct(), scratch)
    labels = label_components(lake, links).withColumnRenamed("id", "piece")
    labelled = pieces.join(labels, "piece", "left").select(
        "piece", "name", F.coalesce("component", "piece").alias("label")
    )
    labelled = lake.stored(labelled, scratch)
    names = labelled.groupBy("label").agg(F.min("name").alias("component"))
    folder = target.write(terms.join(labelled.join(names, "label").select("piece", "component"), "piece"))
    sizes = target.read(target.staged_files(folder)).groupBy("component").count()
    return StagedTerms(folder, *sizes.agg(F.count("*"), F.max("count")).collect()[0])


def label_components(lake: Warehouse, links: DataFrame) -> DataFrame:
    """GraphFrames' components of the long ids `src` and `dst`, as `id` and `component`."""
    from graphframes import GraphFrame

    lake.require(jars.GRAPHFRAMES)
    vertices = links.select(F.explode(F.array("src", "dst")).alias("id")).distinct()
    # A threshold of -1 leaves skewed joins to adaptive execution, which is much faster than GraphFrames' own way.
    return GraphFrame(vertices, links).connectedComponents(
        "two_phase", broadcastThreshold=-1, use_local_checkpoints=True
    )
