"""Ingest a synthetic WebIsADb dump, beside Spark's CSV reader and DuckDB, and check the graph against DuckDB's.

python -m tests.benchmarks.graph_ingest [TUPLES]           plain shards and both peers; 40M tuples take 14 GB of disk
python -m tests.benchmarks.graph_ingest 400e6 --no-peers   gzipped shards to a built graph; about 35 GB of disk
"""

import argparse
import sys
import tempfile
from pathlib import Path

from taxolake.graph.edges import TOP_PATTERNS
from tests.benchmarks.graph_generators import write_dump
from tests.benchmarks.measure import measure, report, taxolake

FIELDS = {
    "ipremod": "string",
    "ipostmod": "string",
    "cpremod": "string",
    "cpostmod": "string",
    "frequency": "double",
    "pids": "string",
}
# Both peers write the four columns of isa_tuples to Parquet. Neither normalises terms or keeps broken rows.
COLUMNS = """concat_ws(' ', nullif(m.ipremod, ''), instance, nullif(m.ipostmod, '')) as hyponym,
    concat_ws(' ', nullif(m.cpremod, ''), class, nullif(m.cpostmod, '')) as hypernym,
    cast(m.frequency as bigint) as frequency, split(substr(m.pids, 1, length(m.pids) - 1), ';') as patterns"""


def spark_peer(dump, output):
    from taxolake import Warehouse

    spark = Warehouse(output).spark
    spark.read.csv(dump, header=True, escape='"').createTempView("dump")
    shape = ", ".join(f"{name} {kind}" for name, kind in FIELDS.items())
    tuples = f"select instance, class, explode(from_json(modifications, 'array<struct<{shape}>>')) as m from dump"
    spark.sql(f"select {COLUMNS} from ({tuples})").write.parquet(output)


def duckdb_peer(dump, output):
    import duckdb

    shape = ", ".join(f'"{name}": "{kind}"' for name, kind in FIELDS.items())
    rows = f"""read_csv('{dump}/*.csv', header = true, all_varchar = true, quote = '"', escape = '"')"""
    tuples = f"select instance, class, unnest(from_json(modifications, '[{{{shape}}}]')) as m from {rows}"
    duckdb.sql(f"copy (select {COLUMNS} from ({tuples})) to '{output}' (format parquet)")


def duckdb_graph(tuples):
    import duckdb

    duckdb.sql("set enable_progress_bar = false")
    edges = f"""select hyponym, hypernym from read_parquet('{tuples}') where hyponym <> hypernym
        and list_has_any(patterns, {list(TOP_PATTERNS)}) group by all having sum(frequency) >= 3"""
    return duckdb.sql(
        f"select count(*) // 2, count(distinct term) from (select unnest([hyponym, hypernym]) as term from ({edges}))"
    ).fetchall()[0]


def prepared_dump(folder, size, compress):
    """The number of tuples in folder/dump, which is written unless an earlier run left it."""
    count = folder / "tuples.txt"
    if not count.exists():
        count.write_text(str(write_dump(folder / "dump", size, shards=max(8, round(size / 4e6)), compress=compress)))
    sizes = [path.stat().st_size for path in (folder / "dump").iterdir()]
    report(tuples=int(count.read_text()), shards=len(sizes), gb=round(sum(sizes) / 1e9, 1))
    return int(count.read_text())


def main(size, with_peers, folder):
    tuples = prepared_dump(folder, size, compress=not with_peers)
    ingest = taxolake(folder / "lake", "ingest", "isa", folder / "dump", "--name", "g", "--format", "webisadb")
    assert (ingest.result["tuples"], ingest.result["resumed_shards"]) == (tuples, 0)
    report(tool="ingest isa", seconds=ingest.seconds, peak_gb=ingest.peak_gb, per_second=round(tuples / ingest.seconds))
    for peer in ("spark", "duckdb") * with_peers:
        run = measure(sys.executable, "-m", __spec__.name, "--peer", peer, folder / "dump", folder / peer)
        report(tool=peer, seconds=run.seconds, peak_gb=run.peak_gb, per_second=round(tuples / run.seconds))
    build = taxolake(folder / "lake", "graph", "build", "g")
    report(tool="graph build", seconds=build.seconds, peak_gb=build.peak_gb, **build.result)
    if with_peers:
        assert duckdb_graph(folder / "duckdb") == (build.result["edges"], build.result["nodes"])
        report(same_edges_and_nodes_as_duckdb=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("tuples", nargs="?", type=float, default=40e6)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--keep", type=Path, help="work in this folder, and reuse a dump that is there")
    parser.add_argument("--peer", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        {"spark": spark_peer, "duckdb": duckdb_peer}[options.peer[0]](*options.peer[1:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(options.tuples, not options.no_peers, options.keep or Path(scratch))
