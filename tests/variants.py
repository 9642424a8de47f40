"""Synthetic variants of real titles, and how a model does on products that it has not seen."""

import csv
import gzip
import itertools
import random

import numpy as np

COLOURS = ["Blue", "Red", "Green", "Black", "White", "Orange", "Yellow", "Purple", "Pink", "Brown", "Grey", "Navy"]
COLOURS += ["Teal", "Cream", "Olive", "Mint"]
SIZES = ["12 oz", "16 oz", "2 lb", "500 ml", "1 L", "Small", "Large", "Family Size", "XL", "Mini"]
FORMS = {
    "suffix": lambda title, chance: f"{title} - {chance.choice(SIZES)} / {chance.choice(COLOURS)}",
    "prefix": lambda title, chance: f"{chance.choice(COLOURS)} {chance.choice(SIZES)} {title}",
    "pack": lambda title, chance: chance.choice(["{} (Pack of {})", "{1}-Pack {0}", "{}, {} ct"]).format(
        title, chance.randint(2, 48)
    ),
}


def with_variants(rows, form, seed=0, count=4):
    chance = random.Random(seed)
    return [(FORMS[form](title, chance), label) for title, label in rows for _ in range(count)]


def read_pairs(path):
    with gzip.open(path, "rt", encoding="utf-8", newline="\n") as file:
        return [tuple(line.rstrip("\n").split("\t")) for line in file]


def luma_splits(data, folds=4, shuffles=3):
    """Magento's sample shop, whose variants are real: `(training rows, rows of the other products)` for each fold."""
    products = {}
    with gzip.open(data / "shop-exports/magento-luma-products.csv.gz", "rt", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["name"] and row["categories"]:
                path = row["categories"].split(",")[0].removeprefix("Default Category/").replace("/", ">")
                products.setdefault(row["sku"].removeprefix("24-").split("-")[0], []).append((row["name"], path))
    for seed, fold in itertools.product(range(shuffles), range(folds)):
        shuffled = random.Random(seed).sample(list(products.values()), len(products))
        others = (rows for at, rows in enumerate(shuffled) if at % folds != fold)
        yield [row for rows in others for row in rows], [row for rows in shuffled[fold::folds] for row in rows]


def outcomes(model, rows, precision):
    """For each row: whether its path is right, whether a part of it is accepted, and whether that part is right."""
    titles, labels = zip(*rows, strict=True)
    predicted = model.predict(titles, precision=precision).to_pydict()
    return np.array(
        [
            (path == label, accepted is not None, f"{label}>".startswith(f"{accepted}>"))
            for path, accepted, label in zip(predicted["path"], predicted["accepted_path"], labels, strict=True)
        ]
    ).T
