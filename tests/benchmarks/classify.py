"""The default method beside its peers: python -m tests.benchmarks.classify [CASE...] [--peers [PEER...]]

Our times are whole commands from the file, the JVM's start included. `make peers` builds the peers' environment.
"""

import argparse
import gzip
import os
import statistics
import tempfile
import time
from pathlib import Path

from taxolake import Warehouse, load_model
from tests.benchmarks.measure import DATA, ROOT, measure, report, taxolake

PEERS_PYTHON = os.environ.get("PEERS_PYTHON", ROOT / ".venv-peers/bin/python")
OFFICIAL_COLUMNS = [f"--text-column={name}" for name in ("Name", "Description", "CategoryText")]
# By data set: the files' suffix, the options that read them, and the peers.
CASES = {
    "uhtt": ("tsv", [], ["pecos", "pecos-tuned", "fasttext-hs"]),
    "mwpd": ("tsv", [], ["pecos-tuned", "flat-svm-chars"]),
    "unspsc": ("tsv", [], ["pecos-tuned"]),
    "mwpd-official": ("jsonl", OFFICIAL_COLUMNS, []),
    "biotools": ("jsonl", ["--taxonomy", DATA / "biotools/taxonomy.tsv"], ["one-against-rest"]),
    "patents": ("jsonl", [], ["one-against-rest"]),
}
SCORES = "weighted_f1", "micro_f1", "macro_f1", "calibration_error"


def run(case, folder, chosen_peers, settings):
    suffix, options, peers = CASES[case]
    train, test, lake = folder / f"train.{suffix}", folder / f"test.{suffix}", folder / "warehouse"
    for path in train, test:
        path.write_bytes(gzip.decompress((DATA / case / f"{path.name}.gz").read_bytes()))
    trained = taxolake(lake, "train", train, "--model", "m", *options, *settings)
    scores = taxolake(lake, "evaluate", test, "--model", "m", *options).result
    report(
        case=case,
        **{name: round(scores[name], 4) for name in SCORES if name in scores},
        mean_level_f1=round(statistics.mean(level["weighted_f1"] for level in scores["levels"]), 4),
        train_s=trained.seconds,
        peak_gb=trained.peak_gb,
        size_mb=round(trained.result["size_mb"]),
    )
    if case == "uhtt":
        titles, paths = zip(
            *(line.split("\t") for line in test.read_bytes().decode().rstrip("\n").split("\n")), strict=True
        )
        whole_commands(lake, folder, titles)
        in_process(load_model(Warehouse(lake), "m"), titles, paths)
    for peer in peers if chosen_peers is None else chosen_peers:
        ran = measure(PEERS_PYTHON, ROOT / "tests/benchmarks/peers.py", peer, train, test, *options[1:])
        report(case=case, **ran.result, peak_gb=ran.peak_gb)


def whole_commands(lake, folder, titles):
    for rows in 1_000_000, 2_000_000:
        (path := folder / f"{rows}.tsv").write_text("\n".join(titles * (rows // len(titles))), encoding="utf-8")
        ran = taxolake(lake, "predict", path, "--model", "m", "--output", folder / "predicted.tsv")
        report(
            predict_rows=ran.result["rows"],
            seconds=ran.seconds,
            titles_per_s=round(rows / ran.seconds),
            peak_gb=ran.peak_gb,
        )


def in_process(model, titles, paths):
    def seconds(texts):
        started = time.perf_counter()
        model.predict(texts, threads=2)
        return time.perf_counter() - started

    seconds(titles[:1])
    one_title = statistics.median(seconds([title]) for title in titles[:1000])
    report(in_process_titles_per_s=round(len(titles) / seconds(titles)), one_title_ms=round(1000 * one_title, 2))
    predicted = model.predict(titles, precision=0.95).to_pydict()
    rows = [row for row in zip(predicted["accepted_path"], predicted["path"], paths, strict=True) if row[0]]
    at_leaf = [accepted == truth for accepted, path, truth in rows if accepted == path]
    report(
        precision_target=0.95,
        right=round(statistics.mean(f"{truth}>".startswith(f"{accepted}>") for accepted, _, truth in rows), 4),
        coverage=round(len(rows) / len(titles), 4),
        right_at_leaf=round(statistics.mean(at_leaf), 4),
        leaf_coverage=round(len(at_leaf) / len(titles), 4),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--peers", nargs="*", help="instead of each case's own")
    parser.add_argument("--set", action="append", default=[], help="a setting for training")
    arguments = parser.parse_args()
    for name in arguments.cases:
        with tempfile.TemporaryDirectory() as scratch:
            run(name, Path(scratch), arguments.peers, [f"--set={setting}" for setting in arguments.set])
