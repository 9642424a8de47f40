"""How a table is declared."""

from dataclasses import dataclass

import pyarrow as pa

TEXT, INT, LONG, FLOAT, DOUBLE, BOOL = pa.string(), pa.int32(), pa.int64(), pa.float32(), pa.float64(), pa.bool_()
TIME = pa.timestamp("us", tz="UTC")


def array(element: pa.DataType) -> pa.DataType:
    return pa.list_(pa.field("element", element))


def column(name: str, kind: pa.DataType, comment: str) -> pa.Field:
    return pa.field(name, kind, metadata={"comment": comment})


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    comment: str
    keys: list[pa.Field]
    """The partition columns. One value for each names a slice, the unit that a job replaces."""
    columns: list[pa.Field]

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(self.keys + self.columns)

    @property
    def file_schema(self) -> pa.Schema:
        """What the Parquet files hold: Delta keeps partition values in its log."""
        return pa.schema([field.remove_metadata() for field in self.columns])
