"""A built graph: its row in `graphs`, and its terms and edges as they were when it was opened."""

from dataclasses import dataclass
from typing import Any

import pyarrow.dataset as ds
from pyspark.sql import DataFrame

from taxolake.errors import TaxolakeError
from taxolake.lake.delta_log import DataFile
from taxolake.lake.table import Table
from taxolake.lake.tables.graph import EDGES, GRAPHS, ISA_TUPLES, TERMS
from taxolake.lake.warehouse import Warehouse


@dataclass(frozen=True)
class BuiltGraph:
    lake: Warehouse
    name: str
    statistics: dict[str, Any]
    files: dict[Table, list[DataFile]]

    def read(self, table: Table) -> DataFrame:
        return self.lake.slice(table, graph=self.name).read(self.files[table])

    def scan(self, table: Table) -> ds.Dataset:
        return self.lake.slice(table, graph=self.name).scan(self.files[table])

    def check_unchanged(self) -> None:
        """Call it just before publishing anything that derives from this graph."""
        if statistics_of(self.lake, self.name).get("digest") != self.statistics["digest"]:
            raise TaxolakeError(f"The graph {self.name!r} was rebuilt while this job ran. Run the job again.")


def open_graph(lake: Warehouse, name: str) -> BuiltGraph:
    if not (statistics := statistics_of(lake, name)):
        check_ingested(lake, name)
        raise TaxolakeError(f"The graph {name!r} is not built yet. Run `taxolake graph build` on it first.")
    graph = BuiltGraph(
        lake, name, statistics, {table: lake.slice(table, graph=name).files() for table in (TERMS, EDGES)}
    )
    graph.check_unchanged()
    return graph


def statistics_of(lake: Warehouse, name: str) -> dict[str, Any]:
    """Empty unless the graph is built."""
    return next(iter(lake.slice(GRAPHS, graph=name).scan().to_table().to_pylist()), {})


def check_ingested(lake: Warehouse, name: str) -> None:
    if not lake.slice(ISA_TUPLES, graph=name).files():
        names = lake.slice(ISA_TUPLES).values_of("graph")
        hint = f"Its graphs: {', '.join(names)}." if names else "Run `taxolake ingest isa` first."
        raise TaxolakeError(f"The warehouse {lake.settings.warehouse} has no graph {name!r}. {hint}")
