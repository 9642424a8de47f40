"""Append, review, correct, retrain, promote and roll back."""

import csv
import random

import pyarrow as pa
import pytest

import taxolake
from taxolake import TaxolakeError
from taxolake.lake.tables.catalog import ITEMS, REVIEW_QUEUE
from taxolake.lake.tables.graph import POLYSEMY
from taxolake.sources.sample_catalog import Product, sample_catalog
from tests.catalogs import paths, read_jsonl, rows_of, write_csv, write_shop
from tests.daily import published


@pytest.fixture(scope="module")
def shop(new_lake, tmp_path_factory):
    lake = new_lake({"held_out.min_rows": 0, "held_out.share": 0.2})
    taxolake.ingest_catalog(lake, write_shop(tmp_path_factory.mktemp("shop") / "shop.csv", 1500), name="shop")
    taxolake.train(lake, "shop", model="m")
    return lake


def ingest(lake, tmp_path, name, rows, **options):
    return taxolake.ingest_catalog(
        lake, write_csv(tmp_path / "day.csv", [("id", "title"), *rows]), name=name, **options
    )


def test_append_replaces_by_id_and_only_new_or_changed_rows_are_scored(shop, tmp_path):
    name = "a'b/../x"
    ingest(shop, tmp_path, name, [("1", "camp stove"), ("2", "wok")])
    assert taxolake.predict(shop, name, model="m")["rows_scored"] == 2
    for _ in range(2):
        counts = ingest(shop, tmp_path, name, [("3", "football"), ("1", "bike helmet")], append=True)
    assert (counts["rows_read"], counts["rows_merged"], counts["rows"]) == (2, 2, 3)
    assert taxolake.predict(shop, name, model="m")["rows_scored"] == 2
    assert published(shop, name, "id", "path", "version", "decided_by") == [
        ("1", "Sports>Cycling", 1, "model"),
        ("2", "Home & Garden>Kitchen>Cookware", 1, "model"),
        ("3", "Sports>Team Sports", 1, "model"),
    ]
    assert taxolake.predict(shop, name, model="m", top_k=2)["rows_scored"] == 3
    with pytest.raises(TaxolakeError, match="no id column"):
        taxolake.ingest_catalog(
            shop, write_csv(tmp_path / "no-ids.csv", [("title",), ("mug",)]), name=name, append=True
        )
    assert shop.slice(ITEMS, dataset=name).count() == 3


def test_review_correct_and_retrain(shop, tmp_path, cli):
    scores = {"term": ["mouse", "stove"], "probability": [0.9, 0.1], "polysemous": [None] * 2, "version": [1] * 2}
    shop.slice(POLYSEMY, graph="g").replace(pa.table(scores))
    sure = "Kestrel camp stove, red"
    ingest(
        shop, tmp_path, "new", [("1", sure), ("007", "=zorbix kwyjibo"), ("3", "mouse stove"), ("4", "qwerty zxcvb")]
    )
    taxolake.predict(shop, "new", model="m", precision=0.8)
    cli(shop, "review", "new", "--model", "m", "--output", tmp_path / "review.csv")
    with (tmp_path / "review.csv").open(encoding="utf-8-sig", newline="") as file:
        sheet = {row["id"]: row for row in csv.DictReader(file)}
    assert list(sheet) == [row["id"] for row in rows_of(shop, REVIEW_QUEUE, dataset="new")]
    assert {"007", "4"} <= sheet.keys() and "1" not in sheet
    assert sheet["007"]["text"] == "'=zorbix kwyjibo"
    assert sheet["3"]["ambiguous_words"] == "mouse"
    assert sheet["3"]["words_1"].split(", ")[0] in ("mouse", "stove")

    def save(**decisions):
        """As a German spreadsheet would: semicolons, another order, and the id as a number."""
        rows = [
            row | {"id": int(key), "decision": decisions.get(f"id{key}", "")} for key, row in reversed(sheet.items())
        ]
        return write_csv(tmp_path / "saved.csv", [rows[0], *(row.values() for row in rows)], "utf-8-sig", delimiter=";")

    assert "'Campnig', which is no category" in cli(shop, "correct", save(id007="Campnig"), "--model", "m", fails=True)
    result = cli(shop, "correct", save(id007="sports > cycling", id3="#2"), "--model", "m")
    assert (result["rows_corrected"], result["rows_undecided"]) == (2, 1)
    decided = [("Sports>Cycling", "person"), (sheet["3"]["candidate_2"], "person")]
    assert published(shop, "new", "accepted_path", "decided_by")[1:3] == decided

    retrained = taxolake.train(shop, "shop", model="m")
    assert (retrained["corrections"], retrained["labelled_rows"], retrained["live"]) == (2, 1502, False)
    newer = taxolake.load_model(shop, "m@2")
    assert paths(newer, "=zorbix kwyjibo") == ["Sports>Cycling"]
    assert newer.predict(["qwerty zxcvb"])["reason"].to_pylist() == ["no known word"]
    taxolake.predict(shop, "new", model="m@2", output=tmp_path / "newer.jsonl")
    assert [(row["accepted_path"], row["decided_by"]) for row in read_jsonl(tmp_path / "newer.jsonl")][1:3] == decided


@pytest.mark.slow
def test_promotion_is_gated_and_rollback_repairs_predictions(shop, tmp_path, cli):
    products = sample_catalog(1500)
    wrong = [
        product._replace(category=product.category.replace("Sports>Camping", "Groceries>Snacks"))
        for product in products
    ]
    taxolake.train(shop, "shop", model="p")
    taxolake.train(shop, write_csv(tmp_path / "wrong.csv", [Product._fields, *wrong]), model="p")

    assert "is worse than the live version 1" in cli(shop, "promote", "p", "2", "--data", "shop", fails=True)
    trained_on = write_csv(tmp_path / "seen.csv", [Product._fields, *products[:20]])
    assert "--data" in cli(shop, "promote", "p", "2", "--data", trained_on, fails=True)
    forced = cli(shop, "promote", "p", "latest", "--data", "shop", "--force")
    assert forced["promoted"] and forced["worse"] and 200 < forced["rows_compared"] < 400
    assert (forced["moves"][0]["from"], forced["moves"][0]["to"]) == ("Sports>Camping", "Groceries>Snacks")

    ingest(shop, tmp_path, "today", [("1", "camp stove")])
    taxolake.predict(shop, "today", model="p", top_k=2)
    assert published(shop, "today", "path", "version", model="p") == [("Groceries>Snacks", 2)]
    assert cli(shop, "rollback", "p")["rows_repaired"] == 1
    assert published(shop, "today", "path", "version", "top_k", model="p") == [("Sports>Camping", 1, 2)]
    assert [(row["version"], row["live"]) for row in cli(shop, "models", "p")] == [(1, True), (2, False)]


@pytest.mark.slow
def test_review_finds_wrong_labels(shop, tmp_path):
    products = sample_catalog(1500, seed=2)
    planted = random.Random(0).sample([at for at, one in enumerate(products) if "monitor," in one.title], 10)
    for at in planted:
        products[at] = products[at]._replace(category="Groceries>Snacks")
    result = taxolake.review(
        shop, write_csv(tmp_path / "own.csv", [Product._fields, *products]), model="m", labels=True
    )
    listed = {row["id"] for row in rows_of(shop, REVIEW_QUEUE, dataset=result["dataset"], kind="labels")}
    assert len(listed & {products[at].sku for at in planted}) >= 9
    assert len(listed) < 80
