"""A warehouse that a release stored must open, whole, in every later one.

Each archive in stored/ was made by `python -m tests.lake.test_stored_formats` at its format version, from synthetic
rows. Never replace one: add the next.
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import taxolake
from taxolake.classify.linear import training
from taxolake.lake.model_store import FORMAT_VERSION
from taxolake.lake.tables import ALL_TABLES
from tests.catalogs import write_jsonl

STORED = Path(__file__).with_name("stored")
TITLES = ["red mug", "Steel PAN 28cm", "茶", "camping mugs"]
ROWS = {"red mug": ["Home>Mugs"], "steel pan 24cm": ["Home>Pans"], "緑茶": ["Home"], "camping tent": ["Sport"]}


def answers(lake, model):
    return taxolake.load_model(lake, model).predict(TITLES, top_k=2)["candidates"].to_pylist()


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_warehouse_opens_and_its_models_answer_the_same(new_lake, tmp_path, version):
    shutil.unpack_archive(STORED / f"format-{version}.tar.xz", tmp_path, filter="data")
    lake = new_lake(path=tmp_path)
    for model, expected in json.loads((tmp_path / "answers.json").read_text()).items():
        for ours, theirs in zip(answers(lake, model), expected, strict=True):
            assert ours == [pytest.approx(candidate, abs=1e-5) for candidate in theirs]
    for table in ALL_TABLES:
        if (tmp_path / table.name).exists():
            stored = lake.slice(table)
            assert [field.name for field in stored.log.snapshot().schema().fields] == table.schema.names
            assert len(stored.scan().to_table()) == sum(pq.read_metadata(file).num_rows for file in stored.scan().files)


def freeze():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        training.STYLE_ROWS = 0  # so that these few rows have every kind of n-gram
        lake = taxolake.Warehouse("warehouse")
        for model, rows in {"single": ROWS, "multi": ROWS | {"camping mug": ["Home>Mugs", "Sport"]}}.items():
            records = [{"text": text, "labels": labels} for text, labels in rows.items()]
            taxolake.ingest_catalog(lake, write_jsonl(Path("rows.jsonl"), records), name=model)
            for job in taxolake.train, taxolake.predict, taxolake.evaluate:
                job(lake, model, model=model)
        for table in ALL_TABLES:
            lake.slice(table).log.create()
        Path("warehouse/answers.json").write_text(
            json.dumps({model: answers(lake, model) for model in ("single", "multi")})
        )
        for commit in Path("warehouse").glob("*/_delta_log/*.json"):  # a table's first commit notes where it was made
            commit.write_text(commit.read_text().replace(folder, ""))
        shutil.make_archive(STORED / f"format-{FORMAT_VERSION}", "xztar", "warehouse")


if __name__ == "__main__":
    freeze()
