import numpy as np
import pytest

from taxolake import TaxolakeError, build_graph, graph_features, ingest_isa, score_polysemy, train_polysemy
from taxolake.lake.tables.graph import POLYSEMY, TERM_FEATURES, TERMS
from taxolake.pipeline.demo_graph import TOPICS, demo_graph, write_sample
from taxolake.polysemy.classifiers import has_torch
from tests.graph.reference import rows_of

MEMBERS = " ".join(TOPICS.values()).split()


@pytest.fixture(scope="module")
def demo(new_lake):
    lake = new_lake()
    return lake, demo_graph(lake, "g")


@pytest.fixture
def sample(lake, tmp_path):
    pairs, senses, vectors = write_sample(lake.locate(tmp_path).folder)
    ingest_isa(lake, pairs, name="g", format="pairs")
    build_graph(lake, "g")
    return senses, vectors


def test_the_demo_finds_ambiguous_words_that_the_senses_left_out(demo):
    lake, result = demo
    rows = rows_of(lake, POLYSEMY)
    assert sorted(row[0] for row in rows) == sorted(row[0] for row in rows_of(lake, TERMS))
    unlabelled = {term: probability for term, probability, label, _ in rows if label is None and term in MEMBERS}
    ambiguous, plain = (
        [p for term, p in unlabelled.items() if (MEMBERS.count(term) > 1) == both] for both in (True, False)
    )
    assert np.mean(ambiguous) > np.mean(plain) + 0.25
    assert result["train"]["f1"] > 0.7
    assert result["train"]["training_terms"] == 2 * result["train"]["polysemous"]


def test_the_share_uses_the_labels_where_there_are_any(demo):
    lake, result = demo
    train, score, rows = result["train"], result["score"], rows_of(lake, POLYSEMY)
    assert score["inventory_share"] == pytest.approx(train["polysemous"] / (train["polysemous"] + train["monosemous"]))
    assert score["estimated_share"] == pytest.approx(
        np.mean([p if label is None else label for _, p, label, _ in rows])
    )
    assert score["outside_share_extrapolated"] == pytest.approx(
        np.mean([p for _, p, label, _ in rows if label is None])
    )


def test_inventories_that_cannot_train_are_refused(demo, tmp_path, cli):
    (tmp_path / "few.tsv").write_text("jaguar\t2\nzebra\t1\nunheard of\t1\n")
    message = cli(demo[0], "polysemy", "train", "g", "--senses", tmp_path / "few.tsv", fails=True)
    assert "1 of the graph's terms as polysemous and 1 as monosemous" in message
    with pytest.raises(TaxolakeError, match="No such file"):
        train_polysemy(demo[0], "g", senses=tmp_path / "few.tsv", vectors=tmp_path / "missing")


@pytest.mark.slow
def test_own_vectors_a_stored_estimator_and_a_changed_graph(lake, sample):
    with pytest.raises(TaxolakeError, match="no polysemy model"):
        score_polysemy(lake, "g")
    assert train_polysemy(lake, "g", senses=sample[0], classifier="boosting")["share_with_vector"] > 0.5
    score = score_polysemy(lake, "g")
    assert score["terms"] == len(rows_of(lake, TERMS))
    build_graph(lake, "g", min_frequency=5)
    assert rows_of(lake, POLYSEMY) == []
    with pytest.raises(TaxolakeError, match="Train it again"):
        score_polysemy(lake, "g")


@pytest.mark.slow
def test_the_study_covers_each_inventory_and_their_union(lake, sample, tmp_path):
    senses, vectors = sample
    words = sorted(set(MEMBERS))
    (tmp_path / "index.noun").write_text("".join(f"{word} n {MEMBERS.count(word)} 0 1 0 01\n" for word in words[::2]))
    result = train_polysemy(lake, "g", senses=[senses, tmp_path / "index.noun"], vectors=vectors, study=True)
    assert result["polysemous"] + result["monosemous"] == sum(
        place % 5 != 0 or place % 2 == 0 for place in range(len(words))
    )
    table = {(row["inventory"], row["classifier"], row["features"]): row["f1"] for row in result["study_classifiers"]}
    assert len(table) == 3 * (3 * (3 + has_torch()) + 2)
    assert table["union", "boosting", "all"] > table["union", "random", "all"]
    features = {row["feature"]: row for row in result["study_features"] if row["inventory"] == "union"}
    assert len(features) == 12
    assert features["sibling_components"]["pearson"] > 0.2


@pytest.mark.slow
def test_known_answers_on_the_hearst_pairs(lake, shared_data):
    ingest_isa(lake, shared_data / "hearst/hearst_counts.txt.gz", name="g", format="pairs")
    built = build_graph(lake, "g")
    assert [built[key] for key in ("nodes", "edges", "components", "largest_component")] == [
        171332,
        294452,
        12167,
        145192,
    ]
    graph_features(lake, "g")
    sums = np.sum([row[1:] for row in rows_of(lake, TERM_FEATURES)], axis=0)
    assert sums.tolist() == [157_320, 115_712_921, 417_876_983, 141_782, 3_668_193, 26_103_318]
    senses, vectors = shared_data / "wordnet/index.noun.gz", shared_data / "vectors/glove-subset.300d.txt.gz"
    trained = train_polysemy(lake, "g", senses=senses, vectors=vectors)
    assert (trained["polysemous"], trained["monosemous"]) == (7403, 15_684)
    assert trained["f1"] > 0.8 > 0.76 > trained["baseline_f1"]
