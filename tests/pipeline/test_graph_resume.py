"""Whole commands, killed once their first shard is staged."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from taxolake import build_graph, graph_features, ingest_isa
from taxolake.graph.adjacency import build_adjacency
from taxolake.graph.neighbourhoods import FEATURES, neighbourhood_features
from taxolake.lake.tables.graph import ISA_TUPLES, TERM_FEATURES
from tests.benchmarks.graph_generators import hub_graph, write_dump, write_pairs

pytestmark = pytest.mark.slow


def kill_after_first_shard(lake, staged, *arguments):
    warehouse = Path(lake.settings.warehouse)
    command = [
        Path(sys.executable).with_name("taxolake"),
        *arguments,
        "--warehouse",
        warehouse,
        "--set",
        "spark.cores=1",
    ]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while not any(warehouse.glob(f"{staged}/*/*.parquet")):
        assert process.poll() is None
        time.sleep(0.01)
    for member in [process, *process.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.kill()
    assert process.wait() != 0


def test_ingest_resumes_with_no_tuple_lost_or_doubled(lake, tmp_path):
    tuples = write_dump(tmp_path, 200_000, shards=20, compress=True)
    kill_after_first_shard(lake, "isa_tuples", "ingest", "isa", tmp_path, "--name", "g", "--format", "webisadb")
    assert lake.slice(ISA_TUPLES).count() == 0
    assert 0 < ingest_isa(lake, tmp_path, name="g", format="webisadb")["resumed_shards"] < 20
    ingest_isa(lake, tmp_path, name="whole", format="webisadb")
    resumed, whole = (lake.slice(ISA_TUPLES, graph=name).read() for name in ("g", "whole"))
    assert resumed.count() == tuples
    assert whole.exceptAll(resumed).isEmpty()


def test_features_resume(new_lake, tmp_path):
    lake, (hyponyms, hypernyms) = new_lake({"graph.partitions": 20}), hub_graph(50_000)
    write_pairs(tmp_path, hyponyms, hypernyms)
    ingest_isa(lake, tmp_path, name="g", format="pairs")
    build_graph(new_lake(path=lake.settings.warehouse), "g")
    kill_after_first_shard(lake, "term_features", "graph", "features", "g", "--set", "graph.partitions=20")
    assert lake.slice(TERM_FEATURES).count() == 0
    assert 0 < graph_features(lake, "g")["resumed_shards"] < 20
    stored = lake.slice(TERM_FEATURES).scan().to_table()
    ranks = [int(term[1:]) for term in stored["term"].to_pylist()]
    assert sorted(ranks) == np.union1d(hyponyms, hypernyms).tolist()
    adjacency, numbers = build_adjacency(hyponyms, hypernyms, 50_000)
    assert (
        np.column_stack([stored[name] for name in FEATURES]) == neighbourhood_features(adjacency, numbers[ranks])
    ).all()
