"""Small synthetic inputs, and a warehouse's contents in a form that compares."""

import csv
import json
from pathlib import Path

from taxolake.lake.storage import locate
from taxolake.lake.tables import ALL_TABLES
from taxolake.pipeline.demo_graph import write_sample
from taxolake.sources.sample_catalog import sample_catalog


def write_catalog(path, rows, seed=0, *, ids=True):
    with path.open("w", newline="", encoding="utf-8") as file:
        lines = [("id", "title", "category"), *sample_catalog(rows, seed)]
        csv.writer(file).writerows(line[0 if ids else 1 :] for line in lines)
    return path


def write_inputs(folder):
    """catalog.csv, test.csv, new.csv, pairs.tsv, senses.tsv and vectors.txt."""
    folder.mkdir(exist_ok=True)
    write_catalog(folder / "catalog.csv", 1500)
    write_catalog(folder / "test.csv", 300, seed=1, ids=False)
    write_catalog(folder / "new.csv", 200, seed=2)
    write_sample(locate(folder, {}).folder)
    return folder


def rows(lake, table, *, without=(), **keys):
    """The table's rows with their keys, in a fixed order."""
    target = lake.slice(table, **keys)
    found = [dict(file.keys) | row for file in target.files() for row in target.scan([file]).to_table().to_pylist()]
    return in_order({name: value for name, value in row.items() if name not in without} for row in found)


def in_order(found):
    return sorted(found, key=lambda row: json.dumps(row, default=str))


def scatter(target, files=10):
    """Spreads a slice's rows over many small files."""
    whole, folder = target.scan().to_table(), target.stage()
    for number in range(files):
        folder.write_parquet(f"{number}.parquet", whole.take(list(range(number, len(whole), files))))
    target.publish(folder)


def unused_files(lake):
    """The files of a local warehouse that are neither live nor part of a log."""
    root = Path(lake.location.folder.path)
    live = {root / table.name / file.path for table in ALL_TABLES for file in lake.slice(table).files()}
    found = {path for path in root.rglob("*") if path.is_file() and "_delta_log" not in path.parts}
    # `maintain` replaces its own row of `runs` after it has vacuumed.
    return {path for path in found - live if root / "runs" not in path.parents}
