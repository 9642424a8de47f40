"""A catalog's rejected rows, from staging into `rejected_rows`."""

import hashlib
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from taxolake.lake.tables.operations import REJECTED_ROWS
from taxolake.lake.warehouse import Warehouse
from taxolake.sources.catalog import Staged


def store_rejected(lake: Warehouse, dataset: str, staged: Staged, *, append: bool) -> None:
    """When appending, the earlier ones stay, and a line that is rejected again is listed once."""
    target, schema = lake.slice(REJECTED_ROWS, kind="dataset", name=dataset), REJECTED_ROWS.file_schema
    if not staged.rows_rejected:
        return None if append else target.clear()
    folder, fresh = target.stage(), set[bytes]()
    for entry in staged.rejected.list(".parquet"):
        rows = pq.read_table(staged.rejected.open(entry.base_name), columns=schema.names)
        fresh.update(_fingerprints(rows) if append else [])
        folder.write_parquet(entry.base_name, rows)
    earlier = target.files() if append else []
    for number, batch in enumerate(target.scan(earlier).to_batches()):
        rows = pa.table(batch)
        is_other = pa.array([fingerprint not in fresh for fingerprint in _fingerprints(rows)], pa.bool_())
        folder.write_parquet(f"earlier-{number:06}.parquet", rows.filter(is_other))
    target.publish(folder, unchanged=earlier if append else None)
    return None


def _fingerprints(rows: pa.Table) -> Iterator[bytes]:
    for row in rows.select(["source", "line", "raw"]).to_pylist():
        yield hashlib.sha256(repr(row).encode()).digest()
