"""People's decisions: where they apply, how long they last, and what becomes of them when a category goes."""

import json

import pytest

import taxolake
from taxolake import TaxolakeError
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.model_store import ModelStore, make_live, summary_of
from taxolake.lake.tables.catalog import CORRECTIONS, ITEMS, REVIEW_QUEUE
from taxolake.lake.tables.reviews import REVIEWED_ROWS
from taxolake.pipeline.corrections import Decisions, retired_by, training_rows
from taxolake.pipeline.data import Dataset
from tests.catalogs import paths, rows_of, write_csv, write_jsonl
from tests.daily import CAMPING, CYCLING, RENAMED, fill_in, ingest_shop, ingest_titles, published, write_titles

SET_ASIDE = [{"dataset": "reviewed", "id": "0", "text": "zorbix stove", "labels": [CAMPING]}]


def test_decisions_outlast_their_file_and_reach_every_data_set(daily, tmp_path):
    ingest_titles(daily, tmp_path, "other", " ＭＯＮＤＡＹ  thing", "tuesday thing", "bike helmet")
    taxolake.predict(daily, "other", model="m")
    days = {"monday thing": CYCLING, "tuesday thing": CAMPING}
    for title in days:
        today = write_titles(tmp_path / "today.csv", title)
        taxolake.review(daily, today, model="m", output=tmp_path / f"{title}.csv")
    for title in days:
        assert taxolake.correct(daily, fill_in(tmp_path / f"{title}.csv", days), model="m")["rows_corrected"] == 1
    assert published(daily, "other", "accepted_path", "decided_by") == [
        (CYCLING, "person"),
        (CAMPING, "person"),
        (CYCLING, "model"),
    ]
    assert len(rows_of(daily, CORRECTIONS)) == 4


def test_the_latest_decision_on_a_text_wins_and_one_file_may_not_contradict_itself(daily, sheet):
    with pytest.raises(TaxolakeError, match=r"line \d decides the text of line \d again"):
        taxolake.correct(daily, fill_in(sheet, {"Qwerty Zxcvb": CYCLING, "qwerty  zxcvb": CAMPING}), model="m")
    for decision in {"qwerty  zxcvb": CAMPING}, {"Qwerty Zxcvb": CYCLING}:
        taxolake.correct(daily, fill_in(sheet, decision), model="m")
    assert taxolake.predict(daily, "reviewed", model="m")["rows_corrected"] == 4
    assert published(daily, "reviewed", "path", "confidence")[2:] == [(CYCLING, 1)] * 2


def test_predict_finishes_what_a_killed_correct_left(daily):
    stored = daily.slice(CORRECTIONS, model="m")
    decisions = stored.scan().to_table()
    stored.clear()
    assert taxolake.predict(daily, "reviewed", model="m")["rows_corrected"] == 0
    stored.replace(decisions)
    result = taxolake.predict(daily, "reviewed", model="m")
    assert (result["rows"], result["rows_scored"], result["rows_corrected"]) == (4, 0, 2)


@pytest.mark.parametrize(
    "lost", [{"dataset": "reviewed"}, {"dataset": "reviewed", "model": "m", "kind": "predictions"}]
)
def test_a_review_file_of_release_0_2_0_is_found_in_the_queue_or_the_data_set(daily, sheet, lost):
    daily.slice(REVIEWED_ROWS, dataset="reviewed").clear()
    daily.slice(REVIEW_QUEUE if "kind" in lost else ITEMS, **lost).clear()
    assert taxolake.correct(daily, fill_in(sheet, {"Qwerty Zxcvb": CYCLING}), model="m")["rows_corrected"] == 1


def test_a_decision_replaces_the_labels_of_its_text_in_training_and_keeps_their_family(daily, tmp_path):
    rows = [
        ("title", "category", "parent"),
        ("ZORBIX stove", "A", "p1"),
        ("zorbix  stove", "B", "p1"),
        ("x", "A", "p2"),
    ]
    taxolake.ingest_catalog(daily, write_csv(tmp_path / "own.csv", rows), name="own", group_column="parent")
    with daily.scratch() as scratch:
        found = training_rows(Dataset.stored(daily, "own"), Decisions.read(daily, "m", set()), scratch)
        assert sorted(map(tuple, found.drop("id").collect())) == [
            ("kwyjibo kite", ["Toys>Kites"], None, True),
            ("x", ["A"], "p2", False),
            ("zorbix stove", [CAMPING], "p1", True),
        ]


def test_a_renamed_category_is_gone_and_its_decisions_are_listed_and_kept(two_versions, daily, sheet):
    trained, categories = two_versions[1], taxolake.load_model(daily, "m@2").hierarchy.keys
    assert CAMPING not in categories and {RENAMED, "Toys>Kites"} <= set(categories)
    assert (trained["corrections"], trained["retired_decisions"]) == (1, SET_ASIDE)
    taxolake.predict(daily, "reviewed", model="m")
    assert published(daily, "reviewed", "path", "decided_by")[0] == (CAMPING, "person")

    ModelStore(daily).change("m", lambda versions: make_live(versions, 2))
    assert taxolake.predict(daily, "reviewed", model="m")["retired_decisions"] == SET_ASIDE
    rescored, added, *_ = published(daily, "reviewed", "path", "decided_by")
    assert rescored == (*paths(taxolake.load_model(daily, "m"), "zorbix stove"), "model")
    assert added == ("Toys>Kites", "person")
    for model, decision in ("m", "ok"), ("m", f"{CAMPING}>Stoves"), ("m@1", "camping"):
        with pytest.raises(TaxolakeError, match="renamed or removed"):
            taxolake.correct(daily, fill_in(sheet, {"zorbix stove": decision}), model=model, new_categories=True)
    assert len(rows_of(daily, CORRECTIONS)) == 2


def test_a_category_stays_retired_until_the_training_data_has_it_again(daily):
    versions, hierarchy = ModelStore(daily).versions("m"), Dataset.stored(daily, "shop").hierarchy
    assert retired_by(daily, versions, hierarchy) == {CAMPING}
    assert retired_by(daily, versions, hierarchy.including([CAMPING])) == set()


def test_versions_of_release_0_2_0_tell_added_categories_from_removed_ones(daily):
    versions = ModelStore(daily).versions("m")
    for version in versions:
        summary = {name: value for name, value in summary_of(version).items() if name not in ("added", "retired")}
        version["summary"] = json.dumps(summary)
    remaining = Hierarchy.from_paths(set(Dataset.stored(daily, "shop").hierarchy.keys) - {RENAMED})
    assert retired_by(daily, versions, remaining) == {CAMPING, RENAMED}


def test_a_retried_training_makes_no_other_version_and_still_promotes(two_versions, daily, tmp_path):
    ingest_shop(daily, tmp_path, RENAMED)
    again = taxolake.train(daily, "shop", model="m", promote=True)
    assert "no other was trained" in again.pop("note")
    assert again == two_versions[1] | {"live": True}
    assert [(row["version"], row["live"]) for row in taxolake.models(daily)] == [(1, False), (2, True)]


@pytest.mark.slow
def test_other_decisions_or_settings_make_another_version(daily, sheet):
    taxolake.correct(daily, fill_in(sheet, {"Qwerty Zxcvb": CYCLING}), model="m")
    assert taxolake.train(daily, "shop", model="m")["version"] == 3
    result = taxolake.train(daily.with_settings({"seed": 1}), "shop", model="m")
    assert (result["version"], result["retired_decisions"]) == (4, SET_ASIDE)
    assert "Toys>Kites" in taxolake.load_model(daily, "m@4").hierarchy.keys


@pytest.mark.slow
def test_a_multi_label_decision_is_published_with_its_ancestors(lake, tmp_path):
    rows = [{"text": "red mug", "labels": ["Home>Mugs", "Gifts"]}, {"text": "tent", "labels": ["Sport>Tents", "Gifts"]}]
    taxolake.train(lake, write_jsonl(tmp_path / "train.jsonl", rows), model="m")
    ingest_titles(lake, tmp_path, "new", "camp cup")
    taxolake.predict(lake, "new", model="m")
    taxolake.review(lake, "new", model="m", output=tmp_path / "review.csv")
    taxolake.correct(lake, fill_in(tmp_path / "review.csv", {"camp cup": "mugs | tents"}), model="m")
    assert published(lake, "new", "path", "labels") == [("Home>Mugs", ["Home", "Sport", "Home>Mugs", "Sport>Tents"])]
