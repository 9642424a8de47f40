"""What reaches `predictions`: which version, under which gate, and beside which other jobs."""

import pyarrow.parquet as pq
import pytest

import taxolake
from taxolake import TaxolakeError
from taxolake.classify.scoring import SparkClassifier
from taxolake.lake.delta_log import DeltaLog
from taxolake.lake.model_store import ModelStore, make_live
from taxolake.lake.tables.catalog import PREDICTIONS, REVIEW_QUEUE
from taxolake.sources.sample_catalog import sample_catalog
from tests.catalogs import read_jsonl, write_csv
from tests.daily import CAMPING, CYCLING, RENAMED, SETTINGS, fill_in, ingest_titles, published, write_titles

TITLES = "Fjordline camp stove, lightweight", "Qwerty Zxcvb"


@pytest.fixture
def lake(daily, tmp_path):
    ingest_titles(daily, tmp_path, "new", *TITLES)
    return daily


def go_live(lake, number):
    ModelStore(lake).change("m", lambda versions: make_live(versions, number))


def interrupt(monkeypatch, other_job, *, past_the_checks=False):
    """Runs another job just before the next commit to `predictions`, or between that commit's checks and its write."""
    commit = DeltaLog.commit

    def interrupted(log, keys, added, choose_removed, **options):
        if log.table is not PREDICTIONS:
            return commit(log, keys, added, choose_removed, **options)
        monkeypatch.setattr(DeltaLog, "commit", commit)
        removed = choose_removed(log.files(keys))
        other_job()
        return commit(log, keys, added, (lambda _: removed) if past_the_checks else choose_removed, **options)

    monkeypatch.setattr(DeltaLog, "commit", interrupted)


def test_a_version_that_is_not_live_writes_only_its_output(lake, tmp_path, cli):
    assert taxolake.predict(lake, "new", model="m@1", precision=0.8)["published"]
    before = lake.slice(PREDICTIONS).files(), lake.slice(REVIEW_QUEUE).files()
    for command, output in ("predict", "out.jsonl"), ("review", "review.csv"):
        result = cli(lake, command, "new", "--model", "m@2", "--output", tmp_path / output)
        assert not result["published"] and "not live" in result["note"]
    assert read_jsonl(tmp_path / "out.jsonl")[0]["path"] == RENAMED
    assert (lake.slice(PREDICTIONS).files(), lake.slice(REVIEW_QUEUE).files()) == before
    decided = fill_in(tmp_path / "review.csv", {TITLES[1]: CYCLING})
    assert taxolake.correct(lake, decided, model="m")["rows_corrected"] == 1


def test_the_gate_lasts_until_it_is_taken_off(lake, tmp_path, cli):
    cli(lake, "predict", "new", "--model", "m", "--precision", "0.8")
    ingest_titles(lake, tmp_path, "new", "asdfg hjkl")
    go_live(lake, 2)
    assert taxolake.predict(lake, "new", model="m", output=tmp_path / "out.csv")["precision"] == 0.8
    assert published(lake, "new", "version", "precision", "accepted_path") == [(2, 0.8, None)]
    taxolake.rollback(lake, "m")
    assert published(lake, "new", "version", "precision", "accepted_path") == [(1, 0.8, None)]
    assert cli(lake, "predict", "new", "--model", "m", "--precision", "none")["precision"] is None
    assert published(lake, "new", "accepted_path") == published(lake, "new", "path")


@pytest.mark.parametrize("precision", ["high", "95", "0", "nan"])
def test_a_bad_gate_is_refused(lake, cli, precision):
    assert "between 0 and 1" in cli(lake, "predict", "new", "--model", "m", "--precision", precision, fails=True)


def test_review_publishes_only_under_a_gate(lake, tmp_path):
    assert lake.slice(REVIEW_QUEUE, dataset="reviewed").count() == 4
    assert published(lake, "reviewed") == []
    taxolake.predict(lake, "new", model="m", precision=0.8, top_k=2)
    ingest_titles(lake, tmp_path, "new", *TITLES, "asdfg hjkl")
    taxolake.review(lake, "new", model="m")
    assert published(lake, "new", "precision", "top_k") == [(0.8, 2)] * 3


@pytest.mark.parametrize(("model", "past_the_checks"), [("m", False), ("m@2", True)])
def test_a_predict_in_flight_leaves_no_withdrawn_version_published(lake, monkeypatch, model, past_the_checks):
    go_live(lake, 2)
    interrupt(monkeypatch, lambda: taxolake.rollback(lake, "m"), past_the_checks=past_the_checks)
    assert taxolake.predict(lake, "new", model=model)["published"] == (model == "m")
    assert published(lake, "new", "version", "path")[0] == (1, CAMPING)


def test_a_predict_in_flight_takes_up_a_promotion_and_a_decision(lake, sheet, monkeypatch):
    def promote_and_correct():
        go_live(lake, 2)
        taxolake.correct(lake, fill_in(sheet, {TITLES[1]: CYCLING}), model="m")

    interrupt(monkeypatch, promote_and_correct)
    assert taxolake.predict(lake, "new", model="m")["version"] == 2
    assert published(lake, "new", "path", "decided_by") == [(RENAMED, "model"), (CYCLING, "person")]


def test_a_predict_in_flight_keeps_a_newer_ones_rows_and_gate_and_answers_for_its_own(lake, tmp_path, monkeypatch):
    def newer():
        taxolake.predict(lake, write_titles(tmp_path / "today.csv", "bike helmet"), model="m", precision=0.8)

    interrupt(monkeypatch, newer)
    today = write_titles(tmp_path / "today.csv", *TITLES)
    result = taxolake.predict(lake, today, model="m", output=tmp_path / "out.jsonl")
    assert published(lake, result["dataset"], "text", "precision") == [("bike helmet", 0.8)]
    assert [row["text"] for row in read_jsonl(tmp_path / "out.jsonl")] == list(TITLES)


@pytest.mark.parametrize("reported", [False, True])
def test_a_short_file_of_a_killed_task_is_never_published(lake, monkeypatch, reported):
    write = SparkClassifier.write

    def with_short_file(classifier, rows, folder, *arguments, **options):
        names = write(classifier, rows, folder, *arguments, **options)
        folder.write_parquet("scored-late.parquet", pq.read_table([(folder / name).path for name in names])[:1])
        return ["scored-late.parquet"] if reported else names

    monkeypatch.setattr(SparkClassifier, "write", with_short_file)
    if reported:
        with pytest.raises(TaxolakeError, match="wrote 1 predictions for 2 rows"):
            taxolake.predict(lake, "new", model="m")
    else:
        taxolake.predict(lake, "new", model="m")
    assert len(published(lake, "new")) == (0 if reported else 2)


def test_a_repeated_rollback_goes_no_further_unless_it_names_a_version(daily, cli):
    assert "nothing to go back to" in cli(daily, "rollback", "m", fails=True)
    ModelStore(daily).change("m", lambda versions: versions.append(versions[-1] | {"version": 3}))
    for number in 2, 3:
        go_live(daily, number)

    def rollback(*options):
        result = cli(daily, "rollback", "m", *options)
        assert ModelStore(daily).find("m")["version"] == result["version"]
        return result["version"], result["withdrawn_version"]

    assert rollback() == rollback() == (2, 3)
    assert rollback("--to", 1) == rollback("--to", 1) == rollback() == (1, 2)
    assert "use `promote`" in cli(daily, "rollback", "m", "--to", 3, fails=True)
    for number in 3, 1:
        go_live(daily, number)
    assert rollback() == rollback() == (3, 1)


def test_a_rollback_that_died_after_its_switch_is_finished_by_the_next(lake, monkeypatch):
    def die():
        raise KeyboardInterrupt

    go_live(lake, 2)
    taxolake.predict(lake, "new", model="m")
    interrupt(monkeypatch, die)
    with pytest.raises(KeyboardInterrupt):
        taxolake.rollback(lake, "m")
    assert taxolake.rollback(lake, "m")["rows_repaired"] == 2
    assert published(lake, "new", "version") == [(1,), (1,)]


def test_a_row_with_a_bad_label_is_predicted_and_a_rejected_row_keeps_its_id(daily, tmp_path):
    rows = [("id", "title", "category"), ("a", "bike helmet", "A>>B"), ("b", "mug", "A", "one too many")]
    lake, output = daily.with_settings({"max_rejected_share": 0.5}), tmp_path / "out.jsonl"
    taxolake.predict(lake, write_csv(tmp_path / "odd.csv", rows), model="m", output=output)
    assert [(row["id"], row["path"]) for row in read_jsonl(output)] == [("a", CYCLING), ("b", None)]


@pytest.mark.slow
def test_every_job_reads_the_columns_that_the_model_trained_on(new_lake, tmp_path):
    def write(name, seed):
        rows = [("item", one.title, one.category) for one in sample_catalog(400, seed)]
        return write_csv(tmp_path / name, [("title", "description", "aisle"), *rows])

    lake, new = new_lake(SETTINGS), write("new.csv", 1)
    taxolake.train(lake, write("first.csv", 0), model="m", text_columns=["description"], label_columns=["aisle"])
    assert taxolake.train(lake, write("second.csv", 2), model="m")["text_columns"] == ["description"]
    for job in taxolake.predict, taxolake.review, taxolake.evaluate:
        assert job(lake, new, model="m")["text_columns"] == ["description"]
    for data in new, None:
        assert taxolake.promote(lake, "m", 2, data=data, dry_run=True)["f1"] > 0.5
    taxolake.report(lake, new, model="m", output=tmp_path / "report.html")
    assert "400 labelled rows" in (tmp_path / "report.html").read_text(encoding="utf-8")
    taxolake.train(lake, new, model="m", text_columns=["title"], promote=True)
    taxolake.predict(lake, new, model="m")
    assert "Version 1 reads 'description', and version 3 reads 'title'" in taxolake.rollback(lake, "m")["note"]
