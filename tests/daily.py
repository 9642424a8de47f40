"""The steps of the daily loop, for tests."""

import csv

import taxolake
from taxolake.lake.tables.catalog import PREDICTIONS
from taxolake.sources.sample_catalog import Product, sample_catalog
from tests.catalogs import rows_of, write_csv

CAMPING, RENAMED, CYCLING = "Sports>Camping", "Sports>Outdoors", "Sports>Cycling"
SETTINGS = {"held_out.min_rows": 0, "held_out.share": 0.2}


def ingest_shop(lake, folder, camping=CAMPING):
    """The labelled data set `shop`, with its own name for one category."""
    products = [one._replace(category=one.category.replace(CAMPING, camping)) for one in sample_catalog(1000)]
    taxolake.ingest_catalog(lake, write_csv(folder / "shop.csv", [Product._fields, *products]), name="shop")


def ingest_titles(lake, folder, name, *titles):
    taxolake.ingest_catalog(lake, write_titles(folder / f"{name}.csv", *titles), name=name)


def write_titles(path, *titles):
    return write_csv(path, [("title",), *((title,) for title in titles)])


def published(lake, dataset, *columns, model="m"):
    return [tuple(row[name] for name in columns) for row in rows_of(lake, PREDICTIONS, dataset=dataset, model=model)]


def fill_in(sheet, decisions):
    """A copy of a review file, with decisions by text."""
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"decision": decisions.get(row["text"], "")} for row in csv.DictReader(file)]
    return write_csv(sheet.with_suffix(".decided.csv"), [rows[0], *(row.values() for row in rows)])
