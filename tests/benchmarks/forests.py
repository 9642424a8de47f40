"""`two-step-forest` against hiclass: PEERS_PYTHON=... python -m tests.benchmarks.forests [mwpd] [uhtt-80k] [uhtt]

Our times are whole commands. The peer's are its own count, without imports or reading the files.
"""

import gzip
import itertools
import os
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measure import DATA, ROOT, measure, report, taxolake

PEERS_FEATURES = "bag_of_words.split=spaces", "bag_of_words.min_count=10", "bag_of_words.even_spread=1"
FOREST_FIRST = "two_step.first_step=forest"
# By case: the data, its training and test rows, whether the peer runs, and our settings.
CASES = {
    "mwpd": ("mwpd", None, None, True, [(), (FOREST_FIRST,)]),
    "uhtt-80k": ("uhtt", 80_000, 20_000, True, [PEERS_FEATURES]),
    "uhtt": ("uhtt", None, None, False, [()]),
}


def first_rows(data, part, rows, folder):
    with gzip.open(DATA / data / f"{part}.tsv.gz") as lines:
        (path := folder / f"{part}.tsv").write_bytes(b"".join(itertools.islice(lines, rows)))
    return path


def run(case, folder):
    data, train_rows, test_rows, with_peer, variants = CASES[case]
    train, test = first_rows(data, "train", train_rows, folder), first_rows(data, "test", test_rows, folder)
    for number, settings in enumerate(variants):
        model, options = ("--model", f"m{number}"), [f"--set={setting}" for setting in settings]
        trained = taxolake(folder / "lake", "train", train, *model, "--method", "two-step-forest", *options)
        size = trained.result["size_mb"]
        report(case=case, settings=settings, train_seconds=trained.seconds, peak_gb=trained.peak_gb, size_mb=size)
        scored = taxolake(folder / "lake", "evaluate", test, *model)
        report(case=case, settings=settings, evaluate_seconds=scored.seconds, weighted_f1=scored.result["weighted_f1"])
    if with_peer and (python := os.environ.get("PEERS_PYTHON")):
        report(case=case, **measure(python, ROOT / "tests/benchmarks/peers.py", "hiclass-forest", train, test).result)


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            run(name, Path(scratch))
