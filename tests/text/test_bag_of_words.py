import pyarrow as pa

from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.settings.methods import BagOfWordsSettings
from taxolake.text.bag_of_words import bag_of_words, build_vocabulary


def vocabulary(lake, rows):
    texts, labels = zip(*rows, strict=True)
    hierarchy = Hierarchy.from_paths(label for some in labels for label in some)
    with lake.scratch() as scratch:
        frame = lake.frame(pa.table({"text": texts, "labels": pa.array(labels, pa.list_(pa.string()))}), scratch)
        words = build_vocabulary(lake, frame, hierarchy, BagOfWordsSettings())
    return list(zip(*words.to_pydict().values(), strict=True))


def test_rare_and_evenly_spread_words_go_but_words_that_decide_below_the_trees_stay(lake):
    rows = [(f"new {who} {what} {what}", [f"{who}>{what}"]) for who in ("men", "women") for what in ("shoes", "hats")]
    found = vocabulary(lake, [*rows * 3, ("once once hats", []), (None, [])])
    assert found == [("hats", 7), ("men", 6), ("shoes", 6), ("women", 6)]


def test_without_two_trees_only_rare_words_go(lake):
    assert vocabulary(lake, [("new a", ["x>y"]), ("new b", ["x>z"])]) == [("new", 2)]
    assert vocabulary(lake, [("new a", []), ("new b", [])]) == [("new", 2)]
    assert vocabulary(lake, [("alone", [])]) == []


def test_the_bag_is_binary():
    assert bag_of_words(pa.array([["b", "b", "x"], []]), pa.array(["a", "b"])).toarray().tolist() == [[0, 1], [0, 0]]
