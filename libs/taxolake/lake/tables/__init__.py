"""Every table, declared once. docs/tables.md is generated from these declarations."""

from taxolake.lake.table import Table
from taxolake.lake.tables import catalog, features, graph, operations, reviews

ALL_TABLES = [
    value
    for module in (catalog, reviews, features, graph, operations)
    for value in vars(module).values()
    if isinstance(value, Table)
]
