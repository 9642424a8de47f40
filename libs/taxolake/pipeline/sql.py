"""`sql`: queries over the warehouse, in which every table is a view."""

import re
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from taxolake.errors import TaxolakeError
from taxolake.lake.failures import plain_errors
from taxolake.lake.session import in_session
from taxolake.lake.table import Table
from taxolake.lake.tables import ALL_TABLES
from taxolake.lake.warehouse import Warehouse


@plain_errors()
def sql(lake: Warehouse, query: str) -> DataFrame:
    """The query's result, not yet computed. A table that no job has written is empty.

    The query may also name the session's own views and tables. Those with the name of one of ours are hidden from it.
    """
    return in_session(_run(lake, query), lake.spark)


@plain_errors()
def sql_batches(lake: Warehouse, query: str) -> tuple[list[str], Iterator[pa.RecordBatch]]:
    """The column names, and the rows as a stream."""
    result = _run(lake, query)
    numbered = result.toDF(*(f"c{at}" for at in range(len(result.columns))))  # names may repeat
    as_text = {
        name: F.col(name).cast("string") for name, kind in numbered.dtypes if kind.startswith(("void", "interval"))
    }
    return result.columns, lake.stream(numbered.withColumns(as_text))


def _run(lake: Warehouse, query: str) -> DataFrame:
    """In a session of its own, so that our views neither replace nor hide the user's."""
    session = lake.private_session()
    lists_tables = re.match(r"\s*show\b", query, re.IGNORECASE)
    for table in ALL_TABLES:
        if lists_tables or re.search(rf"\b{table.name}\b", query, re.IGNORECASE):  # opening a table takes a while
            # The public ways to drop or replace a view would also drop it from the cache that all sessions share.
            session._jsparkSession.sessionState().catalog().dropTempView(table.name)
            in_session(_view(lake, table), session).createTempView(table.name)
    try:
        return session.sql(query)
    except (AnalysisException, ParseException) as error:
        message = str(error).strip().partition("\n")[0]
        tables = f" The tables: {', '.join(table.name for table in ALL_TABLES)}." if "TABLE_OR_VIEW" in message else ""
        raise TaxolakeError(f"The query failed: {message}{tables}") from None


def _view(lake: Warehouse, table: Table) -> DataFrame:
    log = lake.slice(table).log
    if log.snapshot() is None:
        return lake.read_parquet([], table.schema)
    stored = lake.read_delta(replace(lake.location, folder=log.folder))
    # A table of an earlier release gets its newer columns when a job next writes to it.
    newer = [field for field in from_arrow_schema(table.schema) if field.name not in stored.columns]
    rows = stored.select("*", *(F.lit(None).cast(field.dataType).alias(field.name) for field in newer))
    # The filter makes the view read-only: writes that bypass the jobs would not be safe beside them.
    return rows.where(F.lit(True))
