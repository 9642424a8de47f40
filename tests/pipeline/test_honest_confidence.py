"""Scores and the precision promise hold for new products, on catalogs with variants and for foreign rows."""

import random

import numpy as np
import pytest

import taxolake
from taxolake import TaxolakeError
from taxolake.classify.families import find_families
from taxolake.classify.training_set import MAX_FAMILY_ROWS, split_rows
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.tables.catalog import PREDICTIONS, REVIEW_QUEUE
from taxolake.sources.sample_catalog import sample_catalog
from tests.catalogs import rows_of, trained, write_csv, write_jsonl, write_tsv
from tests.classify.test_family_keys import products
from tests.variants import FORMS, luma_splits, outcomes, read_pairs, with_variants

NON_FOOD = "pets", "household", "personal care"


def at_random(count, seed=0):
    """Products whose labels can be memorised but not learnt: chance is one in ten."""
    return [(title, f"Shop>{label}") for title, label in products(count, seed)]


@pytest.fixture(scope="module")
def memorised(new_lake, tmp_path_factory):
    lake, folder = new_lake(), tmp_path_factory.mktemp("variants")
    return lake, folder, *trained(lake, folder, with_variants(at_random(200), "suffix"))


def test_new_products_and_further_variants_are_judged_apart(memorised):
    _, _, result, model = memorised
    assert (result["held_out"]["rows"], result["held_out"]["products"]) == (800, 200)
    assert result["held_out"]["accuracy"] < 0.2
    assert result["held_out_variants"]["accuracy"] > 0.98
    new, further = with_variants(at_random(400)[200:], "suffix"), with_variants(at_random(200), "suffix", seed=1)
    predicted = model.predict([title for title, _ in new], precision=0.95).to_pydict()
    assert set(predicted["accepted_path"]) <= {None, "Shop"}
    assert np.mean(predicted["confidence"]) < 0.25
    assert model.predict([title for title, _ in further], precision=0.95)["accepted_path"].to_pylist() == [
        label for _, label in further
    ]


@pytest.mark.slow
def test_promote_compares_on_no_variant_of_a_trained_product(memorised):
    lake, folder, _, _ = memorised
    second = with_variants(at_random(250)[100:], "suffix", seed=1)
    taxolake.train(lake, write_tsv(folder / "second.tsv", second), model="m")
    further = write_tsv(folder / "further.tsv", with_variants(at_random(250), "suffix", seed=2))
    with pytest.raises(TaxolakeError, match="Only 0 labelled rows are new"):
        taxolake.promote(lake, "m", 2, data=further)
    mixed = write_tsv(folder / "mixed.tsv", with_variants(at_random(260), "suffix", seed=2))
    assert taxolake.promote(lake, "m", 2, data=mixed, dry_run=True)["rows_compared"] == 40


@pytest.mark.slow
def test_compare_and_review_keep_families_whole(memorised):
    lake, folder, result, _ = memorised
    assert taxolake.compare(lake, result["dataset"], methods=["linear"])["methods"][0]["accuracy"] < 0.3
    # A judge that had seen a product's other variants would side with their label.
    shelves = {"Mugs": "mug", "Pans": "pan"}
    rows = [
        (f"{title} {shelves[shelf]}", shelf) for (title, _), shelf in zip(products(100), [*shelves] * 50, strict=True)
    ]
    rows[0] = rows[0][0], "Pans"
    source = write_tsv(folder / "misfiled.tsv", with_variants(rows, "suffix", count=6))
    taxolake.review(lake, source, model="m", labels=True)
    assert {row["id"] for row in rows_of(lake, REVIEW_QUEUE)} >= set("012345")


def test_evaluate_counts_the_rows_that_the_model_trained_on(memorised):
    lake, folder, _, _ = memorised
    rows = with_variants(at_random(210), "suffix")[700:]
    scores = taxolake.evaluate(lake, write_tsv(folder / "test.tsv", rows), model="m")
    assert (scores["rows"], scores["rows_trained_on"]) == (140, 100)
    assert "trained on 100" in scores["note"]


@pytest.mark.slow
def test_a_group_column_names_families_that_the_words_do_not_show(lake, tmp_path):
    fillers = iter(products(600, seed=1, words=40))
    rows = [(f"x{at}y {next(fillers)[0]}", label, at) for at, (_, label) in enumerate(at_random(150)) for _ in range(4)]
    source = write_csv(tmp_path / "shop.csv", [("title", "category", "parent"), *rows])
    held_out = taxolake.train(lake, source, model="m", group_column="parent")["held_out"]
    assert held_out["products"] == 150
    assert held_out["accuracy"] < 0.25


def test_a_large_catalog_finds_its_variant_words_in_a_sample(lake, monkeypatch):
    monkeypatch.setattr("taxolake.classify.families.VOTING_ROWS", 1000)
    rows = [(title, [label]) for title, label in with_variants(at_random(1000), "prefix")]
    with lake.scratch() as scratch:
        grouped = find_families(lake, lake.spark.createDataFrame(rows, "text string, labels array<string>"), scratch)
        assert 990 <= grouped.rows.select("family").distinct().count() <= 1000


@pytest.mark.parametrize("cross_validate", [False, True])
def test_a_repeated_text_is_one_product_on_one_side(new_lake, cross_validate):
    lake = new_lake({"held_out.share": 0.5})
    title = "concat(if(id % 7 = 0, 'MUG  ', 'mug '), id % 30, repeat(' ', int(id % 4))) as text"
    rows = lake.spark.range(3000).selectExpr("string(id) as id", title, "array(string(id % 11)) as labels")
    with lake.scratch() as scratch:
        rows = find_families(lake, rows, scratch).rows
        split = split_rows(lake, "mugs", rows, Hierarchy.from_paths([]), cross_validate=cross_validate)
        held, training = split.held_out.collect(), split.training.rows.collect()
    sides = {(int(row["id"]) % 30, row["fold"]) for row in training}
    held_titles = {int(row["id"]) % 30 for row in held}
    assert len(held) == MAX_FAMILY_ROWS * len(held_titles) == MAX_FAMILY_ROWS * len({row["unit"] for row in held}) > 0
    assert len(sides) + (0 if cross_validate else len(held_titles)) == 30


@pytest.mark.slow
def test_a_few_rows_with_two_labels_leave_a_model_single_label_unless_it_is_forced(lake, tmp_path, cli):
    rows = [{"text": product.title, "labels": [product.category]} for product in sample_catalog(100)]
    rows[0]["labels"].append("Sale")
    source = write_jsonl(tmp_path / "shop.jsonl", rows)
    result = cli(lake, "train", source, "--model", "m")
    assert (result["multi_label"], result["rows_with_several_labels"]) == (False, 1)
    assert "--multi-label" in result["note"]
    assert cli(lake, "train", source, "--model", "m", "--multi-label")["multi_label"]
    again = cli(lake, "train", source, "--model", "m")
    assert (again["version"], again["multi_label"]) == (2, True)


def test_foreign_rows_are_reported_and_held_back(lake, tmp_path):
    known = [(row.title, row.category) for row in sample_catalog(2500) if row.category.startswith(("Cloth", "Sports"))]
    foreign = [(row.title,) for row in sample_catalog(600) if row.category.startswith(("Groc", "Elec"))]
    trained(lake, tmp_path, known[200:])
    usual, unusual = (
        taxolake.predict(lake, write_tsv(tmp_path / f"{name}.tsv", rows), model="m", precision=0.95)
        for name, rows in {"usual": known[:200], "unusual": foreign}.items()
    )
    assert (usual["unfamiliar_share"] < 0.1, usual["coverage"] > 0.8, "note" in usual) == (True, True, False)
    assert (unusual["unfamiliar_share"] > 0.7, unusual["coverage"] < 0.1) == (True, True)
    assert "unlike the training rows" in unusual["note"]
    rows = rows_of(lake, PREDICTIONS)
    assert any(row["accepted_path"] not in (None, row["path"]) for row in rows)
    for row in rows:
        accepted = row["accepted_path"]
        assert row["accepted_confidence"] == (accepted and row["level_confidence"][accepted.count(">")])


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_real_titles_with_synthetic_variants(lake, tmp_path, shared_data, form):
    known, new = (read_pairs(shared_data / f"instacart/{part}.tsv.gz") for part in ("train", "test"))
    result, model = trained(lake, tmp_path, with_variants(random.Random(0).sample(known, 4000), form))
    right, accepted, accepted_right = outcomes(model, with_variants(new, form, seed=1), 0.95)
    assert result["held_out"]["accuracy"] == pytest.approx(right.mean(), abs=0.05)
    assert accepted.mean() > 0.15
    assert accepted_right[accepted].mean() > 0.93


@pytest.mark.slow
def test_a_shop_with_real_variants(new_lake, tmp_path, shared_data):
    reported, tested = [], []
    for known, new in luma_splits(shared_data):
        result, model = trained(new_lake(), tmp_path, known)
        reported.append(result["held_out"]["accuracy"])
        tested.append(outcomes(model, new, 0.9))
    right, accepted, accepted_right = np.hstack(tested)
    assert np.mean(reported) == pytest.approx(right.mean(), abs=0.05)
    assert accepted_right.sum() >= 0.88 * accepted.sum()


@pytest.mark.slow
def test_a_food_model_accepts_few_other_products(lake, tmp_path, shared_data):
    known, new = (read_pairs(shared_data / f"instacart/{part}.tsv.gz") for part in ("train", "test"))
    _, model = trained(lake, tmp_path, [row for row in known if row[1].startswith(("snacks", "beverages", "dairy"))])
    for department in NON_FOOD:
        assert outcomes(model, [row for row in new if row[1].startswith(department)], 0.95)[1].mean() < 0.1
