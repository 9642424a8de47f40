"""Training, predicting and evaluating, through the Python API on real Spark."""

import csv
import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import f1_score
from sklearn.naive_bayes import MultinomialNB

import taxolake
from taxolake import TaxolakeError
from taxolake.classify import node_tasks, scoring
from taxolake.classify.families import find_families
from taxolake.classify.fitting import fit_classifier
from taxolake.classify.linear import rescorer_training
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.model_store import ModelStore
from taxolake.lake.shipping import ship
from taxolake.lake.tables.catalog import ITEMS, METRICS, PREDICTIONS, TRAINING_TEXTS
from taxolake.sources.sample_catalog import sample_catalog
from tests.catalogs import paths, read_jsonl, rows_of, trained, write_csv, write_jsonl, write_shop, write_tsv
from tests.spies import results_of

NEW = sample_catalog(300, seed=1)
NEW_TITLES = [product.title for product in NEW]


def accuracy(model):
    return np.mean([path == product.category for path, product in zip(paths(model, *NEW_TITLES), NEW, strict=True)])


@pytest.fixture(scope="module")
def shop(new_lake, tmp_path_factory):
    lake = new_lake()
    taxolake.ingest_catalog(lake, write_shop(tmp_path_factory.mktemp("shop") / "shop.csv", 1500), name="shop")
    taxolake.train(lake, "shop", model="m")
    return lake


def fit_shop(lake, new_lake, settings=None, partitions=2):
    tuned = new_lake(settings, lake.settings.warehouse)
    rows = tuned.slice(ITEMS, dataset="shop").read().repartition(partitions)
    with tuned.scratch() as scratch:
        families = find_families(tuned, rows, scratch)
        return fit_classifier(tuned, "shop", families, Hierarchy.from_paths([]), "linear").classifier


def test_evaluate_agrees_with_scikit_learn_and_counts_unseen_labels_and_blank_titles_as_misses(shop, tmp_path, cli):
    rows = [(product.title, product.category) for product in NEW] + [("red mug", "Toys>Kites"), (" ", "Sports>Camping")]
    scores = cli(shop, "evaluate", write_tsv(tmp_path / "test.tsv", rows), "--model", "m")
    titles, truth = zip(*rows, strict=True)
    guessed = [path or "none" for path in paths(taxolake.load_model(shop, "m"), *titles)]
    assert scores["rows"] == 302
    assert scores["weighted_f1"] == pytest.approx(f1_score(truth, guessed, average="weighted"))
    assert scores["weighted_f1"] > 0.85
    assert [level["level"] for level in scores["levels"]] == [1, 2, 3]
    stored = {
        (row["category"], row["metric"]): row["value"] for row in rows_of(shop, METRICS) if row["scope"] != "level"
    }
    assert stored[None, "accuracy"] == scores["accuracy"]
    assert (stored["Toys>Kites", "support"], stored["Toys>Kites", "recall"]) == (1, 0)


def test_output_has_a_line_for_every_input_row_in_order(shop, new_lake, tmp_path):
    lake = new_lake({"max_rejected_share": 0.5}, shop.settings.warehouse)
    rows = [("007", "camp stove"), ("7", " "), ("bad", "a", "b"), ("007", "=bike helmet"), ("8", "qqzz xxjj")]
    source = write_csv(tmp_path / "new.csv", [("sku", "title"), *rows])
    result = taxolake.predict(lake, source, model="m", output=tmp_path / "out.jsonl", top_k=3, precision=0.9)
    assert [result[f"rows_{name}"] for name in ("read", "stored", "rejected", "merged", "without_text")] == [
        5,
        3,
        1,
        1,
        1,
    ]
    stove, blank, rejected, helmet, unknown = read_jsonl(tmp_path / "out.jsonl")
    assert (stove["id"], stove["path"], helmet["id"], helmet["path"]) == (
        "007",
        "Sports>Camping",
        "007",
        "Sports>Cycling",
    )
    assert len(stove["candidates"]) == 3
    assert stove["level_confidence"][0] >= stove["level_confidence"][1] == stove["confidence"]
    assert (blank["id"], blank["path"], blank["reason"]) == ("7", None, "no text")
    assert (rejected["path"], rejected["reason"]) == (None, "rejected: has 3 fields instead of 2")
    assert unknown["confidence"] < 0.25
    assert (unknown["accepted_path"], unknown["reason"]) == (None, "no known word")
    published = rows_of(lake, PREDICTIONS, dataset=result["dataset"])
    assert [(row["id"], row["path"]) for row in published][:2] == [("7", None), ("007", "Sports>Cycling")]


def test_output_formats(shop, tmp_path):
    source = write_tsv(tmp_path / "new.tsv", [('=12" skillet',), ("",), ("camp stove",)])
    expected = ["Home & Garden>Kitchen>Cookware", None, "Sports>Camping"]
    results = [
        taxolake.predict(shop, source, model="m", output=tmp_path / name) for name in ("o.tsv.gz", "o.csv", "o.parquet")
    ]
    assert [result["rows_scored"] for result in results] == [3, 0, 0]
    assert gzip.decompress((tmp_path / "o.tsv.gz").read_bytes()).decode() == (
        f'=12" skillet\t{expected[0]}\n\t\ncamp stove\t{expected[2]}\n'
    )
    lines = list(csv.DictReader((tmp_path / "o.csv").read_text().splitlines()))
    assert (
        [line["path"] or None for line in lines]
        == pq.read_table(tmp_path / "o.parquet")["path"].to_pylist()
        == expected
    )
    assert lines[0]["text"] == "'=12\" skillet"
    with pytest.raises(TaxolakeError, match="would overwrite the input"):
        taxolake.predict(shop, source, model="m", output=source)


def test_a_delta_table_and_sql(shop, tmp_path, cli):
    table = shop.spark.sql("select 7 as `SKU`, 'camp stove' as Name union all select 8, null")
    table.write.format("delta").save(str(tmp_path / "table"))
    name = cli(shop, "predict", tmp_path / "table", "--model", "m")["dataset"]
    query = f"select id, path, 0.5 as half, double('nan') as id from predictions where dataset = '{name}' order by 1"
    assert cli(shop, "sql", query) == [
        {"id": "7", "path": "Sports>Camping", "half": 0.5, "id_2": None},
        {"id": "8", "path": None, "half": 0.5, "id_2": None},
    ]
    assert cli(shop, "sql", "select * from corrections") == []
    assert cli(shop, "sql", "select null as nothing") == [{"nothing": None}]
    assert "The tables: items" in cli(shop, "sql", "select * from nothing", fails=True)
    published = shop.slice(PREDICTIONS).files()
    assert "The query failed" in cli(shop, "sql", "delete from predictions", fails=True)
    assert shop.slice(PREDICTIONS).files() == published


def test_a_query_writes_nothing_into_the_warehouse(lake, cli):
    assert cli(lake, "sql", "select count(*) as rows from items") == [{"rows": 0}]
    assert not lake.location.folder.list()


@pytest.mark.slow
def test_the_same_data_and_seed_give_the_same_model_in_any_partitions(shop, new_lake):
    first, second = (fit_shop(shop, new_lake, partitions=count) for count in (1, 7))
    assert first.contents().arrays.keys() == second.contents().arrays.keys()
    for name, array in first.contents().arrays.items():
        np.testing.assert_array_equal(array, second.contents().arrays[name], name)
    assert first.predict(NEW_TITLES) == taxolake.load_model(shop, "m").predict(NEW_TITLES)


@pytest.mark.slow
def test_a_node_over_the_memory_budget_is_split_and_hard_negatives_are_mined(shop, new_lake, monkeypatch):
    monkeypatch.setattr(rescorer_training, "EXHAUSTIVE_WORK", 0)
    plans, mine, mined = results_of(monkeypatch, node_tasks, "plan_tasks"), rescorer_training._mine, []

    def keep_mined(data, model, group_of, *arguments):
        rows, sizes = mine(data, model, group_of, *arguments)
        mined.extend((group_of[data.hierarchy.index[row.labels[0]]], row.groups) for row in rows.collect())
        return rows, sizes

    monkeypatch.setattr(rescorer_training, "_mine", keep_mined)
    model = fit_shop(shop, new_lake, {"spark.task_memory_mb": 1, "held_out.min_rows": 0})
    assert max(unit.shards for task in plans[0] for unit in task) > 1
    assert all(own in groups for own, groups in mined)
    # The 24 categories make two groups. A row is a negative of the other group only where its beam came near it.
    assert 0.02 < np.mean([len(groups) == 2 for _, groups in mined]) < 0.98
    assert accuracy(model) > 0.85


def test_a_model_over_the_broadcast_budget_is_scored_in_shards(shop, new_lake, monkeypatch):
    model, shards = taxolake.load_model(shop, "m"), []

    def send(bank):
        shards.append(bank)
        return ship(shop.spark, bank)

    sharded = model.scorer.in_shards(100_000, send)
    assert len(shards) > 3
    texts = pa.array(NEW_TITLES)
    np.testing.assert_array_equal(sharded.score(texts).evidence, model.scorer.score(texts).evidence)
    small = new_lake({"spark.broadcast_mb": 1}, shop.settings.warehouse)
    shipped = results_of(monkeypatch, scoring, "ship")
    taxolake.predict(small, "shop", model="m")
    assert len(shipped) > 2
    published = rows_of(small, PREDICTIONS, dataset="shop")
    assert [row["confidence"] for row in published] == model.predict([row["text"] for row in published])[
        "confidence"
    ].to_pylist()


def test_predicting_in_a_loop_ships_one_copy_of_the_model(shop, tmp_path):
    def copies_after_predicting(title, **options):
        taxolake.predict(shop, write_tsv(tmp_path / "new.tsv", [(title,)]), model="m", **options)
        return set(Path(shop.spark.sparkContext._temp_dir).glob("taxolake-*"))

    first = copies_after_predicting("camp stove")
    assert first and copies_after_predicting("wok") == copies_after_predicting("tent", precision=0.9) == first


def test_the_stored_model_is_plain_numbers_that_no_scikit_learn_version_matters_to(shop):
    contents = ModelStore(shop).load(ModelStore(shop).find("m"))
    assert {array.dtype.kind for array in contents.arrays.values()} <= set("bif")
    assert "sklearn" not in str(contents.description)


@pytest.mark.slow
def test_another_scikit_learn_classifier_at_the_nodes(shop, new_lake):
    settings = {
        "linear.node_classifier": "sklearn.naive_bayes.MultinomialNB",
        "linear.node_parameters": {"alpha": 0.01},
    }
    lake = new_lake(settings | {"linear.rescore": False, "held_out.min_rows": 0}, shop.settings.warehouse)
    taxolake.train(lake, "shop", model="bayes")
    model = taxolake.load_model(lake, "bayes")
    assert isinstance(model.scorer.parents.models[0][0].estimators[0], MultinomialNB)
    assert accuracy(model) > 0.8
    assert 1350 < lake.slice(TRAINING_TEXTS, artifact=ModelStore(lake).find("bayes")["artifact"]).count() < 1480


def test_shapes_of_hierarchy_and_scripts(lake, tmp_path):
    examples = {
        "A": ["plain apple"] * 5,
        "A>B": ["apple banana"] * 4,
        "A>C": ["apple cherry"],
        "Leaf": ["lonely leaf"] * 3,
        "Chain>Of>One": ["steel chain"] * 3,
        "Men>Shoes": ["men shoes", "shoes for men"],
        "Women>Shoes": ["women shoes", "shoes for women"],
        "茶>0100": ["宇治抹茶の粉末", "静岡県産緑茶ティーバッグ"],
        "TV/Video>Cables, Plugs": ["高速充電ケーブル", "手机充电数据线"],
    }
    taxonomy = tmp_path / "taxonomy.txt"
    taxonomy.write_text("\n".join([*examples, "A>Empty"]), encoding="utf-8")
    rows = [(f"{title} {number}", label) for label, titles in examples.items() for number, title in enumerate(titles)]
    result, model = trained(lake, tmp_path, rows, taxonomy=taxonomy)
    assert (result["checked_by"], result["categories_without_rows"]) == ("cross-validation", ["A>Empty"])
    titles = [titles[0] for titles in examples.values()]
    titles[-2:] = "有机绿茶叶", "快速充电线"
    assert paths(model, *titles) == list(examples)
    for candidates in model.predict([*titles, "zzz"], top_k=20)["candidates"].to_pylist():
        assert sorted(candidate["path"] for candidate in candidates) == sorted(examples)
        assert sum(candidate["confidence"] for candidate in candidates) == pytest.approx(1)
    promised = taxolake.predict(lake, result["dataset"], model="m", precision=0.95)
    assert promised["coverage"] == 0
    assert "Too little evidence" in promised["note"]


def test_a_single_level_is_trained_once_and_still_explains_itself(lake, tmp_path):
    _, model = trained(lake, tmp_path, [("red mug", "Mugs"), ("red pan", "Pans"), ("big tent", "Tents")])
    scorer, found = model.scorer, model.scorer.score(pa.array(["red pan"]))
    against_all = scorer.rescorer.score(scorer.features.vectorise(["red pan"]), found.rows, found.nodes)
    np.testing.assert_array_equal(found.evidence[:, 1], against_all)
    assert not scorer.contents().under("rescorer")
    assert model.scorer.explain("red pan", model.hierarchy.index["Pans"])[0] == "pan"


def test_one_class_in_all(lake, tmp_path):
    _, model = trained(lake, tmp_path, [("mug", "Only")])
    assert model.predict(["cup"]).select(["path", "confidence"]).to_pylist() == [{"path": "Only", "confidence": 1.0}]
    assert len(model.predict([])) == 0


@pytest.mark.slow
def test_five_thousand_leaves_under_one_parent(new_lake, tmp_path):
    rows = [(f"{kind} part p{leaf}x", f"Parts>{leaf}") for leaf in range(5000) for kind in ("new", "used")]
    _, model = trained(new_lake({"spark.task_memory_mb": 64, "held_out.min_rows": 0}), tmp_path, rows)
    assert paths(model, "spare part p17x", "p4999x") == ["Parts>17", "Parts>4999"]


def test_label_sets_on_a_dag_with_inner_labels(lake, tmp_path):
    taxonomy = write_tsv(
        tmp_path / "dag.tsv", [("", "bio"), ("", "cs"), ("bio", "bioinf"), ("cs", "bioinf"), ("cs", "db")]
    )
    words, random = (
        {"bio": "cells", "cs": "algorithms", "bioinf": "alignment", "db": "queries"},
        np.random.default_rng(0),
    )
    sets = [random.choice(list(words), random.integers(1, 3), replace=False).tolist() for _ in range(300)]
    rows = [
        {"text": f"tool {at} for " + " and ".join(map(words.get, labels)), "labels": labels}
        for at, labels in enumerate(sets)
    ]
    source = write_jsonl(tmp_path / "tools.jsonl", rows)
    assert taxolake.train(lake, source, model="m", taxonomy=taxonomy)["multi_label"]
    predicted = taxolake.load_model(lake, "m").predict(
        ["tool for alignment", "tool for cells", "tool for queries and cells", None]
    )
    assert [sorted(labels) for labels in predicted["labels"].to_pylist()] == [
        ["bio", "bioinf", "cs"],
        ["bio"],
        ["bio", "cs", "db"],
        [],
    ]
    assert predicted["path"].to_pylist()[:2] == ["bioinf", "bio"]
    scores = taxolake.evaluate(lake, source, model="m")
    assert scores["micro_f1"] > 0.99
    assert [level["macro_f1"] > 0.99 for level in scores["levels"]] == [True, True]


@pytest.mark.slow
def test_an_encoder_places_words_that_training_never_saw(lake, tmp_path):
    pytest.importorskip("sentence_transformers")
    kinds = {"Food>Fruit": "apple banana cherry grape lemon", "Tools>Hand": "hammer wrench pliers saw drill"}
    rows = [
        (f"{word} {size}", label)
        for label, words in kinds.items()
        for word in words.split()
        for size in ("big", "small")
    ]
    _, model = trained(lake, tmp_path, rows, encoder="sentence-transformers/all-MiniLM-L6-v2")
    assert paths(model, "mango", "screwdriver", "kiwi", "chisel") == [*kinds, *kinds]


@pytest.mark.parametrize("leaves", [3, 300])
def test_one_row_for_each_category(lake, tmp_path, leaves):
    rows = [(f"kind{leaf // 3} model{leaf}x", f"{leaf // 3}>{leaf}") for leaf in range(leaves)]
    _, model = trained(lake, tmp_path, rows)
    titles, labels = zip(*rows, strict=True)
    assert paths(model, *titles) == list(labels)
