"""One peer on a split: `$PEERS_PYTHON tests/benchmarks/peers.py PEER TRAIN TEST [TAXONOMY]` prints a line of JSON.

It runs in the peers' own environment (`make peers`). Each peer has two threads, and its clock covers featurising
but neither imports nor reading files. TRAIN and TEST are `title<TAB>path` files or, for the multi-label peers,
JSON Lines with `text` and `labels`.
"""

import json
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import LabelEncoder, MultiLabelBinarizer, Normalizer
from sklearn.svm import LinearSVC

THREADS = 2


def words_only(titles):
    return [" ".join(re.findall(r"\w+", title.lower())) for title in titles]


def words_and_characters():
    shared = {"sublinear_tf": True, "dtype": np.float32}
    words = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), **shared)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), min_df=2, **shared)
    return make_pipeline(make_union(words, characters), Normalizer())


class Pecos:
    """XR-Linear on its own TF-IDF. Tuned, it adds character n-grams, doubles C and keeps smaller weights."""

    def __init__(self, tuned):
        from pecos import xmc
        from pecos.utils.featurization.text.vectorizers import Vectorizer
        from pecos.xmc.xlinear.model import XLinearModel

        self.xmc, self.vectorizer, self.model, self.tuned = xmc, Vectorizer, XLinearModel, tuned

    def fit(self, titles, classes):
        parts = [{"analyzer": "word", "ngram_range": [1, 2]}]
        parts += [{"analyzer": "char_wb", "ngram_range": [3, 4], "min_df_cnt": 2}] * self.tuned
        parts = [part | {"sublinear_tf": True, "threads": THREADS} for part in parts]
        titles = words_only(titles)
        config = {"type": "tfidf", "kwargs": {"base_vect_configs": parts, "threads": THREADS}}
        self.vectorizer = self.vectorizer.train(titles, config=config)
        x = self.features(titles)
        y = sparse.csr_matrix((np.ones(len(classes), np.float32), classes, np.arange(len(classes) + 1)))
        tree = self.xmc.Indexer.gen(self.xmc.LabelEmbeddingFactory.create(y, x, method="pifa"), threads=THREADS)
        solver = {"Cp": 2.0, "Cn": 2.0, "threshold": 0.02} if self.tuned else {}
        with tempfile.TemporaryDirectory() as folder:
            self.model.train(x, y, C=tree, threads=THREADS, **solver).save(folder)
            self.model = self.model.load(folder, is_predict_only=True)

    def features(self, titles):
        return sparse.csr_matrix(self.vectorizer.predict(titles), dtype=np.float32).sorted_indices()

    def predict(self, titles):
        return self.model.predict(self.features(words_only(titles)), only_topk=1, threads=THREADS).indices


class FastText:
    def __init__(self):
        import fasttext

        self.train = fasttext.train_supervised

    def fit(self, titles, classes):
        with tempfile.TemporaryDirectory() as folder:
            lines = (f"__label__{number} {title}\n" for number, title in zip(classes, words_only(titles), strict=True))
            (path := Path(folder, "train.txt")).write_text("".join(lines), encoding="utf-8")
            self.model = self.train(str(path), loss="hs", lr=1.0, epoch=25, wordNgrams=2, thread=THREADS, verbose=0)

    def predict(self, titles):
        return [int(best.removeprefix("__label__")) for (best,) in self.model.predict(words_only(titles))[0]]


class HiClassForest:
    """The first paper's forests at every parent, on its bag of words."""

    def __init__(self, paths):
        from hiclass import LocalClassifierPerParentNode

        depth = max(path.count(">") for path in paths) + 1
        self.steps = np.array([(path.split(">") + [""] * depth)[:depth] for path in paths], dtype=object)
        self.class_of = {tuple(steps): number for number, steps in enumerate(self.steps)}
        self.words = CountVectorizer(token_pattern=r"\S+", binary=True, min_df=10)
        self.model = LocalClassifierPerParentNode(RandomForestClassifier(150, random_state=0, n_jobs=THREADS))

    def fit(self, titles, classes):
        self.model.fit(self.words.fit_transform(titles), self.steps[classes])

    def predict(self, titles):
        return [self.class_of.get(tuple(steps), -1) for steps in self.model.predict(self.words.transform(titles))]


PEERS = {
    "pecos": lambda paths: Pecos(tuned=False),
    "pecos-tuned": lambda paths: Pecos(tuned=True),
    "fasttext-hs": lambda paths: FastText(),
    "flat-svm-chars": lambda paths: make_pipeline(words_and_characters(), LinearSVC()),
    "hiclass-forest": HiClassForest,
}


def lines(path):
    return Path(path).read_bytes().decode().rstrip("\n").split("\n")


def single_label(name, train, test):
    (titles, paths), (new, truth) = (
        list(zip(*(line.split("\t") for line in lines(path)), strict=True)) for path in (train, test)
    )
    encoder = LabelEncoder().fit(paths)
    peer, classes = PEERS[name](encoder.classes_), encoder.transform(paths)
    started = time.perf_counter()
    peer.fit(list(titles), classes)
    trained = time.perf_counter()
    guessed = np.append(encoder.classes_, "")[peer.predict(list(new))]
    rate = len(new) / (time.perf_counter() - trained)
    score = f1_score(truth, guessed, average="weighted")
    return {"weighted_f1": round(score, 4), "train_s": round(trained - started, 1), "titles_per_s": round(rate)}


def one_against_rest(train, test, taxonomy=None):
    """A flat SVM for each node of the closed label sets, with one threshold tuned on a tenth of the training rows."""
    edges = [line.split("\t")[:2] for line in lines(taxonomy)[1:]] if taxonomy else []

    def closed(labels):
        above = {parent for parent, child in edges if child in labels} | {label.rpartition(">")[0] for label in labels}
        return set(labels) | closed(above - {""}) if labels else set()

    rows, new = ([json.loads(line) for line in lines(path)] for path in (train, test))
    spare, rows = rows[: len(rows) // 10], rows[len(rows) // 10 :]
    nodes = MultiLabelBinarizer().fit(closed(row["labels"]) for row in spare + rows + new)
    y, spare_y, new_y = (nodes.transform(closed(row["labels"]) for row in part) for part in (rows, spare, new))
    started, seen = time.perf_counter(), y.any(axis=0)
    model = make_pipeline(words_and_characters(), OneVsRestClassifier(LinearSVC(C=0.5), n_jobs=THREADS))
    model.fit([row["text"] for row in rows], sparse.csr_matrix(y[:, seen]))
    seconds = time.perf_counter() - started
    lineage = sparse.csr_matrix(nodes.transform(closed({node}) for node in nodes.classes_[seen]))
    spare_scores, new_scores = (model.decision_function([row["text"] for row in part]) for part in (spare, new))

    def f1(truth, scores, threshold, **average):
        return round(
            f1_score(sparse.csr_matrix(truth), sparse.csr_matrix(scores > threshold) @ lineage > 0, **average), 4
        )

    best = max(np.arange(-0.8, 0.1, 0.05), key=lambda threshold: f1(spare_y, spare_scores, threshold, average="micro"))
    macro = f1(new_y, new_scores, best, average="macro", labels=np.flatnonzero(new_y.any(axis=0)))
    return {"micro_f1": f1(new_y, new_scores, best, average="micro"), "macro_f1": macro, "train_s": round(seconds, 1)}


if __name__ == "__main__":
    name, *files = sys.argv[1:]
    print(
        json.dumps(
            {"peer": name, **(one_against_rest(*files) if name == "one-against-rest" else single_label(name, *files))}
        )
    )
