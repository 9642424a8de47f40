"""`full_disk.py DISK INPUTS`: runs each job with ever more room on a small disk, until it succeeds.

Prints, for each job, every attempt's error and what it left for readers.
"""

import json
import shutil
import sys
from pathlib import Path

import taxolake
from taxolake.lake.tables.catalog import ITEMS, PREDICTIONS
from taxolake.lake.tables.graph import ISA_TUPLES

disk, inputs = map(Path, sys.argv[1:])
lake, filler = taxolake.Warehouse(disk / "warehouse", progress=False), disk / "filler"


def rows(table):
    return len(lake.slice(table).scan().to_table())


def has_whole_model():
    loaded = [taxolake.load_model(lake, f"shop@{row['version']}") for row in taxolake.models(lake)]
    return bool(loaded)


def attempts(job, state):
    for room_kb in 0, 16, 32, 64, 256, 32_768:
        filler.write_bytes(bytes(max(0, shutil.disk_usage(disk).free - room_kb * 1024)))
        try:
            job()
        except taxolake.TaxolakeError as error:
            yield str(error), state()
        else:
            yield None, state()
            return
        finally:
            filler.unlink()


taxolake.ingest_catalog(lake, inputs / "test.csv", name="shop")
jobs = {
    "ingest catalog": (lambda: taxolake.ingest_catalog(lake, inputs / "catalog.csv", name="shop"), lambda: rows(ITEMS)),
    "train": (lambda: taxolake.train(lake, "shop", model="shop"), has_whole_model),
    "predict": (lambda: taxolake.predict(lake, "shop", model="shop"), lambda: rows(PREDICTIONS)),
    "ingest isa": (
        lambda: taxolake.ingest_isa(lake, inputs / "pairs.tsv", name="web", format="pairs"),
        lambda: rows(ISA_TUPLES),
    ),
}
print(json.dumps({name: list(attempts(*job)) for name, job in jobs.items()}))
