"""Stores a warehouse with every table and every kind of model, from synthetic rows, for test_stored_formats.py.

`python -m tests.lake.freeze NAME` writes stored/NAME.tar.xz with the installed taxolake. It needs `make extras`.
"""

import contextlib
import csv
import hashlib
import json
import random
import shutil
import string
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pyarrow as pa

import taxolake
from taxolake.classify.linear import clusters, training
from taxolake.classify.method import METHODS
from taxolake.lake.tables import ALL_TABLES
from taxolake.lake.tables.catalog import DATASETS
from taxolake.pipeline.demo_graph import write_sample
from taxolake.polysemy.classifiers import CLASSIFIERS
from tests.catalogs import write_csv, write_jsonl, write_tsv
from tests.operations.samples import rows

STORED = Path(__file__).with_name("stored")
TITLES = ["red mug", "Steel PAN 28cm", "茶", "camping mugs"]
SHOP = {
    "Home": "緑茶 茶 basket",
    "Home>Kitchen>Mugs": "mug mugs cup",
    "Home>Kitchen>Pans": "pan wok skillet",
    "Home>Lamps": "lamp bulb lantern",
    "Sport>Camping": "camping tent lantern",
    "Sport>Cycling": "bike helmet pump",
    "Toys": "kite puzzle doll",
}
DAG = [("", "home"), ("", "sport"), ("home", "mugs"), ("home", "pans"), ("home", "stoves"), ("sport", "stoves")]
DAG_WORDS = {"sport": "bike helmet", "mugs": "mug mugs 茶", "pans": "pan wok", "stoves": "camping stove"}
SMALL = {
    "word2vec.dimension": 16,
    "word2vec.passes": 3,
    "stem_vectors.dimension": 16,
    "stem_vectors.passes": 3,
    "two_step.hidden": 16,
    "two_step.hard_tree_slots": 4,
    "two_step.resnet_width": 1,
    "two_step.learning_rate": 0.01,
    "level.filters": 8,
    "level.min_hidden": 16,
    "level.learning_rate": 0.02,
    "forest.trees": 10,
    "held_out.share": 0.2,
}
BAYES = {"linear.node_classifier": "sklearn.naive_bayes.MultinomialNB", "linear.node_parameters": {"alpha": 0.1}}
# By name: the data set, the method, and further settings.
MODELS = {
    **{method: ("shop", method, {}) for method in METHODS},
    **{f"dag {method}": ("dag", method, {}) for method in ("linear", "two-step-hybrid", "spl", "hr-svm")},
    "one level": ("flat", "linear", {}),
    "no rescorer": ("shop", "linear", {"linear.rescore": False, "held_out.min_rows": 0}),
    "forest first": ("shop", "two-step-forest", {"two_step.first_step": "forest"}),
    "bayes": ("shop", "linear", BAYES),
    "dag bayes": ("dag", "linear", BAYES),
    "encoder": ("shop", "linear", {"linear.encoder": "encoder"}),
    "dag encoder": ("dag", "linear", {"linear.encoder": "encoder"}),
}


def answers(lake, model):
    return taxolake.load_model(lake, model).predict(TITLES, top_k=2)["candidates"].to_pylist()


def digest(lake, table, columns):
    """Of these columns in all the table's rows."""
    later = set(table.schema.names) - set(columns)
    return hashlib.sha256(json.dumps(rows(lake, table, without=later), default=str).encode()).hexdigest()


def products(words_of, count, seed, most_labels=1):
    draw, common = random.Random(seed), ["red", "blue", "steel", "small", "large", "28cm", "new"]
    for number in range(count):
        labels = draw.sample(list(words_of), draw.randint(1, most_labels))
        words = [*draw.sample(common, 3), *(draw.choice(words_of[label].split()) for label in labels)]
        yield {"id": f"{seed}-{number}", "text": " ".join(words), "labels": labels}


def save_tiny_encoder(folder):
    """A BERT of letters, with random weights."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    torch.manual_seed(0)
    letters = string.ascii_lowercase + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=len(tokens), max_position_embeddings=64, **sizes)).save_pretrained(folder)
    BertTokenizer({token: number for number, token in enumerate(tokens)}, model_max_length=64).save_pretrained(folder)


def store_models(lake):
    """Returns their names."""
    save_tiny_encoder("encoder")
    flat = {path.rpartition(">")[2]: words for path, words in SHOP.items()}
    for name, words_of in {"shop": SHOP, "flat": flat}.items():
        taxolake.ingest_catalog(lake, write_jsonl(Path("rows.jsonl"), products(words_of, 400, 0)), name=name)
    tools = write_jsonl(Path("rows.jsonl"), products(DAG_WORDS, 300, 0, most_labels=2))
    taxolake.ingest_catalog(lake, tools, name="dag", taxonomy=write_tsv(Path("dag.tsv"), DAG))
    taxolake.featurize(lake, "shop", kinds=["bag-of-words", "word2vec", "documents"])
    for model, (dataset, method, settings) in MODELS.items():
        taxolake.train(lake.with_settings(settings), dataset, model=model, method=method)
    # A second version of `linear`, with the style n-grams and the hidden clusters of a large catalog.
    with mock.patch.object(training, "STYLE_ROWS", 0), mock.patch.multiple(clusters, MIN_CHILDREN=3, MIN_ROWS=0):
        taxolake.train(lake.with_settings({"seed": 1}), "shop", model="linear", promote=True)
    return [*MODELS, "linear@1"]


def store_daily_loop(lake):
    """Gated predictions of a single-label and a multi-label model, each with two corrected rows and a rejected one."""
    for model, dataset, words_of, decision in [
        ("linear", "today", SHOP, "Toys"),
        ("dag linear", "dag today", DAG_WORDS, "mugs|stoves"),
    ]:
        lines = [(row["id"], row["text"], row["labels"][0]) for row in products(words_of, 60, 1)]
        lines += [("unknown", "zzz qqq", ""), ("unknown too", "xxx", ""), ("blank", " ", ""), ("bad", "a", "b", "c")]
        taxolake.ingest_catalog(lake, write_csv(Path("today.csv"), [("id", "title", "category"), *lines]), name=dataset)
        taxolake.predict(lake, dataset, model=model, top_k=2, precision=0.9)
        taxolake.evaluate(lake, dataset, model=model)
        taxolake.review(lake, dataset, model=model, output="review.csv")
        header, *sheet = csv.reader(Path("review.csv").read_text(encoding="utf-8-sig").splitlines())
        for line, decided in zip(sheet[:2], [decision, "ok"], strict=True):
            line[header.index("decision")] = decided
        taxolake.correct(lake, write_csv(Path("review.csv"), [header, *sheet]), model=model)
    taxolake.review(lake, "shop", model="linear", labels=True)


def store_graphs(lake):
    """A scored graph for each polysemy classifier, and named by it."""
    write_sample(lake.locate(".").folder)
    for name in CLASSIFIERS:
        taxolake.ingest_isa(lake, "pairs.tsv", name=name, format="pairs")
        taxolake.build_graph(lake, name)
        taxolake.train_polysemy(lake, name, senses="senses.tsv", vectors="vectors.txt", classifier=name)
        taxolake.score_polysemy(lake, name)


def forget_sources(lake):
    """`datasets` names the files that were read, and so the temporary folder."""
    for name in lake.slice(DATASETS).values_of("dataset"):
        stored = lake.slice(DATASETS, dataset=name)
        files, (row,) = stored.files(), stored.scan().to_table().to_pylist()
        row["sources"] = [Path(source).name for source in row["sources"]]
        stored.replace(pa.Table.from_pylist([row], DATASETS.file_schema))
        for file in files:
            shutil.rmtree(Path(stored.log.folder.path, file.path).parent)


def freeze(name):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        lake = taxolake.Warehouse("warehouse", settings=SMALL)
        models = store_models(lake)
        store_graphs(lake)
        taxolake.maintain(lake, retain_hours=0)  # so that logs have checkpoints, and commits after them
        store_daily_loop(lake)
        forget_sources(lake)
        assert all(lake.slice(table).count() for table in ALL_TABLES)
        columns = {table: table.schema.names for table in ALL_TABLES}
        expected = {
            "answers.json": {model: answers(lake, model) for model in models},
            "tables.json": {table.name: [names, digest(lake, table, names)] for table, names in columns.items()},
        }
        for file, content in expected.items():
            Path("warehouse", file).write_text(json.dumps(content))
        for commit in Path("warehouse").glob("*/_delta_log/*.json"):  # a table's first commit notes where it was made
            commit.write_text(commit.read_text().replace(folder, ""))
        shutil.make_archive(STORED / name, "xztar", "warehouse")


if __name__ == "__main__":
    freeze(sys.argv[1])
