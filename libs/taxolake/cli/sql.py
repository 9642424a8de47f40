"""`sql`."""

import itertools
import json
import math
import sys
from collections.abc import Iterator
from decimal import Decimal
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from taxolake.cli.apps import app
from taxolake.cli.command import command

if TYPE_CHECKING:
    from taxolake.lake.warehouse import Warehouse

TABLE_ROWS = 1000


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def _show(result: tuple[Format, list[str], Iterator[tuple[Any, ...]]], as_json: bool) -> None:
    from taxolake.cli.printing import print_rows
    from taxolake.sources.spreadsheet import write_csv

    form, names, rows = result
    # The query runs here, so that its failure leaves standard output empty.
    rows = itertools.chain(list(itertools.islice(rows, 1)), rows)
    keys = [name if name not in names[:at] else f"{name}_{names[:at].count(name) + 1}" for at, name in enumerate(names)]
    objects = (dict(zip(keys, row, strict=True)) for row in rows)
    if as_json or form == Format.json:
        sys.stdout.write("[")
        for at, row in enumerate(objects):
            sys.stdout.write((",\n" if at else "") + json.dumps(_finite(row), default=str, ensure_ascii=False))
        print("]")
    elif form == Format.csv:
        write_csv(sys.stdout.buffer, names, rows)
    else:
        print_rows(list(itertools.islice(objects, TABLE_ROWS)))
        if next(objects, None):
            print(f"These are the first {TABLE_ROWS:,} rows. --format csv and --json print them all.", file=sys.stderr)


def _finite(value: Any) -> Any:
    """JSON has no NaN, infinity or decimal."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value


@command(app, "sql", _show)
def sql(
    lake: "Warehouse",
    query: Annotated[
        str, typer.Argument(help="Spark SQL. Every table of docs/tables.md is a view.", show_default=False)
    ],
    form: Annotated[Format, typer.Option("--format", help="How to print the rows.")] = Format.table,
) -> Any:
    """Query the warehouse."""
    from taxolake.pipeline.sql import sql_batches

    names, batches = sql_batches(lake, query)
    return (
        form,
        names,
        (row for batch in batches for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)),
    )
