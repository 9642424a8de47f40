"""The jobs through each interface, at three sizes, on one core and two, on synthetic inputs of several shapes.

python -m tests.benchmarks.interfaces [PLAN...]    # a plan varies one thing; all of them take about an hour
python -m tests.benchmarks.interfaces --jobs train --interfaces python --rows 5000 --cores 1 --shapes deep

Options replace those of the plan `usual`, or of the named plans. A job runs after those that it needs.
`work_s` leaves out the start-up, measured as `sql "select 1"`.
"""

import argparse
import csv
import itertools
import random
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from taxolake.pipeline.demo_graph import MODIFIERS
from tests.benchmarks.measure import BIN, ROOT, measure, report
from tests.catalogs import write_csv

# Words in a text, children of a parent, levels, and how much the graph's edges crowd onto its first terms.
SHAPES = {"shop": (8, 10, 3, 4), "documents": (300, 6, 2, 4), "deep": (8, 2, 10, 1), "wide": (8, 3000, 1, 12)}
# By job: the job that it needs, its command, and its call in Python.
JOBS = {
    "ingest": (None, "ingest catalog catalog.tsv --name d", "ingest_catalog(lake, 'catalog.tsv', name='d')"),
    "train": (None, "train catalog.tsv --model m", "train(lake, 'catalog.tsv', model='m')"),
    "predict": (
        "train",
        "predict catalog.tsv --model m --output out.tsv",
        "predict(lake, 'catalog.tsv', model='m', output='out.tsv')",
    ),
    "evaluate": ("train", "evaluate catalog.tsv --model m", "evaluate(lake, 'catalog.tsv', model='m')"),
    "review": (
        "train",
        "review catalog.tsv --model m --output review.csv",
        "review(lake, 'catalog.tsv', model='m', output='review.csv')",
    ),
    "report": ("train", "report catalog.tsv --model m", "report(lake, 'catalog.tsv', model='m')"),
    "correct": ("review", "correct review.csv --model m", "correct(lake, 'review.csv', model='m')"),
    "train again": ("correct", "train catalog.tsv --model m", "train(lake, 'catalog.tsv', model='m')"),
    "promote": ("train again", "promote m 2 --force", "promote(lake, 'm', 2, force=True)"),
    "predict again": ("promote", "predict catalog.tsv --model m", "predict(lake, 'catalog.tsv', model='m')"),
    "rollback": ("predict again", "rollback m", "rollback(lake, 'm')"),
    "compare": (None, "compare catalog.tsv --method linear", "compare(lake, 'catalog.tsv', methods=['linear'])"),
    "featurize": ("ingest", "featurize d", "featurize(lake, 'd')"),
    "sql": ("ingest", "sql 'select count(*) from items'", "sql(lake, 'select count(*) from items').collect()"),
    "register": (None, "register", "register(lake)"),
    "maintain": (None, "maintain", "maintain(lake)"),
    "ingest isa": (
        None,
        "ingest isa pairs.tsv --name g --format pairs",
        "ingest_isa(lake, 'pairs.tsv', name='g', format='pairs')",
    ),
    "graph build": ("ingest isa", "graph build g", "build_graph(lake, 'g')"),
    "graph features": ("graph build", "graph features g", "graph_features(lake, 'g')"),
    "graph query": ("graph build", "graph query g a --prefix", "query_graph(lake, 'g', 'a', prefix=True)"),
    "graph export": ("graph build", "graph export g", "export_graph(lake, 'g')"),
    "polysemy train": (
        "graph build",
        "polysemy train g --senses senses.tsv",
        "train_polysemy(lake, 'g', senses='senses.tsv')",
    ),
    "polysemy score": ("polysemy train", "polysemy score g", "score_polysemy(lake, 'g')"),
}
USUAL = {"jobs": list(JOBS), "interfaces": ["command"], "rows": [100_000], "cores": [2], "shapes": ["shop"]}
PLANS = {
    "usual": {},
    "sizes": {"rows": [1000, 1_000_000]},
    "interfaces": {"rows": [1000, 100_000], "interfaces": ["spark-submit", "python"]},
    "cores": {"rows": [1_000_000], "cores": [1], "jobs": ["predict", "graph features", "polysemy score"]},
    "shapes": {"rows": [10_000, 100_000], "shapes": list(SHAPES)[1:], "jobs": ["predict"]},
    "skews": {"rows": [1_000_000], "shapes": ["deep", "wide"], "jobs": ["graph features"]},
}
BARE_SPARK = "taxolake.Warehouse().spark.range(1000).write.format('delta').save('bare')"


def write_inputs(folder, rows, shape):
    words, children, levels, skew = SHAPES[shape]
    chance = random.Random(0)

    def word(*seed):
        return f"{hash(seed) % 36**5:x}"

    with (folder / "catalog.tsv").open("w") as file:
        for _ in range(rows):
            path = [int(children * chance.random() ** 2) for _ in range(levels)]
            topics = (path[: chance.randint(0, levels)] for _ in range(words))
            text = " ".join(word(*topic, int(200 ** chance.random())) for topic in topics)
            file.write(f"{text}\t{'>'.join(map(str, path))}\n")
    terms = [f"{chance.choice(MODIFIERS)} {word(number)}" for number in range(rows)]
    pairs = (f"{chance.choice(terms)}\t{terms[int(rows * chance.random() ** skew)]}\n" for _ in range(2 * rows))
    (folder / "pairs.tsv").write_text("".join(pairs))
    (folder / "senses.tsv").write_text("".join(f"{term}\t{1 + at % 2}\n" for at, term in enumerate(terms[:5000])))


def accept_first_candidates(review):
    with review.open(newline="", encoding="utf-8-sig") as file:
        rows = [row | {"decision": "ok"} for row in csv.DictReader(file)]
    write_csv(review, [rows[0].keys(), *(row.values() for row in rows)])


def run(folder, interface, cores, command, call):
    words = shlex.split(command)
    line = {
        "command": [BIN / "taxolake", *words],
        "spark-submit": [
            BIN / "spark-submit",
            "--properties-file",
            ROOT / "conf/spark-local.conf",
            "--master",
            f"local[{cores}]",
            ROOT / f"jobs/{words[0]}.py",
            *words[1:],
        ],
        "python": [sys.executable, "-c", f"import taxolake; lake = taxolake.Warehouse(); taxolake.{call}"],
    }[interface]
    return measure(
        "env", "-C", folder, "taskset", "-c", f"0-{cores - 1}", *line, env={"TAXOLAKE_WAREHOUSE": "warehouse"}
    )


def fixed_costs():
    for mistyped in "--help", "--hlep":
        ran = measure("sh", "-c", f"taxolake train {mistyped} >/dev/null 2>&1; true")
        report(command=mistyped, seconds=ran.seconds)
    with tempfile.TemporaryDirectory() as folder:
        bare = measure("env", "-C", folder, sys.executable, "-c", f"import taxolake; {BARE_SPARK}")
        report(job="a bare Spark start with one Delta write", seconds=bare.seconds)


def run_plan(jobs, interfaces, rows, cores, shapes):
    while missing := {JOBS[job][0] for job in jobs} - {None, *jobs}:
        jobs = [*jobs, *missing]
    for shape, size in itertools.product(shapes, rows):
        with tempfile.TemporaryDirectory() as folder:
            write_inputs(Path(folder), size, shape)
            for core_count, interface in itertools.product(cores, interfaces):
                start_up = run(folder, interface, core_count, "sql 'select 1'", "sql(lake, 'select 1').collect()")
                for job in filter(jobs.__contains__, JOBS):
                    if job == "correct":
                        accept_first_candidates(Path(folder, "review.csv"))
                    ran = run(folder, interface, core_count, *JOBS[job][1:])
                    case = {"job": job, "shape": shape, "rows": size, "cores": core_count, "interface": interface}
                    work = round(max(0, ran.seconds - start_up.seconds), 1)
                    report(**case, seconds=ran.seconds, work_s=work, peak_gb=ran.peak_gb)
                for made in "warehouse", "metastore_db":
                    shutil.rmtree(Path(folder, made), ignore_errors=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("plans", nargs="*", metavar="PLAN", help=", ".join(PLANS))
    parser.add_argument("--jobs", nargs="+", choices=JOBS)
    parser.add_argument("--interfaces", nargs="+", choices=["command", "spark-submit", "python"])
    parser.add_argument("--rows", nargs="+", type=int)
    parser.add_argument("--cores", nargs="+", type=int)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES)
    chosen = {name: value for name, value in vars(parser.parse_args()).items() if value}
    plans = chosen.pop("plans", ["usual"] if chosen else PLANS)
    fixed_costs()
    for plan in plans:
        run_plan(**USUAL | PLANS[plan] | chosen)
