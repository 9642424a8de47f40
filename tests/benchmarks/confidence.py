"""Reported and real scores on catalogs with variants, and on foreign rows: python -m tests.benchmarks.confidence"""

import random
import tempfile
from pathlib import Path

import numpy as np

from taxolake import Warehouse
from taxolake.classify.familiarity import UNFAMILIAR
from tests.benchmarks.measure import DATA, report
from tests.catalogs import trained
from tests.variants import FORMS, luma_splits, outcomes, read_pairs, with_variants

PRECISION = 0.95
NON_FOOD = "pets", "household", "personal care"


def train(rows):
    with tempfile.TemporaryDirectory() as folder:
        return trained(Warehouse(Path(folder, "warehouse"), progress=False), Path(folder), rows)


def new_products(case, splits):
    reported, tested = [], []
    for known, new in splits:
        result, model = train(known)
        reported.append(result["held_out"]["accuracy"])
        tested.append(outcomes(model, new, PRECISION))
    right, accepted, accepted_right = np.hstack(tested)
    figures = {"reported": np.mean(reported), "accuracy": right.mean(), "accepted": accepted.mean()}
    figures["accepted_right"] = accepted_right.sum() / max(1, accepted.sum())
    report(case=case, **{name: round(float(value), 3) for name, value in figures.items()})


def foreign_rows(case, known, new, departments):
    _, model = train([row for row in known if row[1].startswith(departments)])
    for name, chosen in {"own": departments, "non-food": NON_FOOD, "pets": "pets"}.items():
        rows = [row for row in new if row[1].startswith(chosen)]
        familiarity = model.predict([title for title, _ in rows])["familiarity"].to_numpy()
        accepted, unfamiliar = outcomes(model, rows, PRECISION)[1].mean(), (familiarity < UNFAMILIAR).mean()
        report(case=case, rows=name, accepted=round(accepted, 3), unfamiliar=round(unfamiliar, 3))


if __name__ == "__main__":
    known, new = (read_pairs(DATA / f"instacart/{part}.tsv.gz") for part in ("train", "test"))
    for form in FORMS:
        sample = random.Random(0).sample(known, 4000)
        new_products(form, [(with_variants(sample, form), with_variants(new, form, seed=1))])
    new_products("luma", luma_splits(DATA))
    food = tuple({label.split(">")[0] for _, label in known} - {*NON_FOOD, "babies"})
    foreign_rows("all food", known, new, food)
    foreign_rows("three departments", known, new, ("snacks", "beverages", "dairy"))
