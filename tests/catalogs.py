"""Small catalogs for tests."""

import csv
import json

import taxolake
from taxolake.sources.sample_catalog import Product, sample_catalog


def write_tsv(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return path


def write_shop(path, rows, seed=0):
    return write_csv(path, [Product._fields, *sample_catalog(rows, seed)])


def write_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def rows_of(lake, table, **keys):
    rows = lake.slice(table, **keys).scan().to_table().to_pylist()
    return sorted(rows, key=lambda row: row.get("position", 0))


def trained(lake, tmp_path, rows, **options):
    """The result of training on `(title, label)` rows, and the model."""
    result = taxolake.train(lake, write_tsv(tmp_path / "train.tsv", rows), model="m", **options)
    return result, taxolake.load_model(lake, "m")


def paths(model, *texts):
    return model.predict(list(texts))["path"].to_pylist()
