"""Every method on real data, and the papers' findings: python -m tests.benchmarks.methods [STUDY[:METHOD]...]

All runs share one Spark session, which a first run warms up, so times leave out its start and the reading of files.
"""

import sys
import tempfile

import taxolake
from taxolake.classify.method import METHODS
from tests.benchmarks.measure import DATA, ROOT, report

FILES = {"mwpd": "tsv", "biotools": "jsonl"}
FIXED_THRESHOLD = {"multi_label.threshold": 0.5, "level.epochs": 5}
# By study: the data, the methods, and a preset's name or some settings.
STUDIES = {
    "mwpd": [("mwpd", list(METHODS), {})],
    "biotools": [("biotools", list(METHODS), {})],
    "correction": [
        ("biotools", ["level-fc"], FIXED_THRESHOLD | {"multi_label.correction": way}) for way in ("child", "parent")
    ],
    "first-step": [("mwpd", ["two-step-forest"], {"two_step.first_step": "forest"})],
    **{way: [("mwpd", ["level-fc"], {"level.batching": way})] for way in ("stratified", "balanced")},
    "single-sample": [
        ("mwpd", ["level-fc"], {"level.batching": "single-sample", "level.epochs": 2, "level.learning_rate": 0.001})
    ],
    "resnet": [("mwpd", ["two-step-neural"], {"two_step.hard_tree_slots": slots}) for slots in (1000, 1)],
    "presets": [("mwpd", ["two-step-forest"], "two-step-paper"), ("mwpd", ["shl"], "level-based-paper")],
}


def ingest(lake, data):
    taxonomy = DATA / data / "taxonomy.tsv"
    for part in ("train", "test"):
        file = DATA / data / f"{part}.{FILES[data]}.gz"
        taxolake.ingest_catalog(lake, file, name=f"{data}-{part}", taxonomy=taxonomy if taxonomy.exists() else None)


def main(warehouse, studies):
    lake = taxolake.Warehouse(warehouse, settings={"two_step.epochs": 1, "word2vec.passes": 1}, progress=False)
    for data in FILES:
        ingest(lake, data)
    if any(study.startswith("mwpd") for study in studies):
        taxolake.compare(lake, "mwpd-test", test="mwpd-test", methods=["two-step-hybrid"])
    for study, _, only in (study.partition(":") for study in studies):
        for data, methods, settings in STUDIES[study]:
            chosen = (
                {"config": ROOT / "conf" / f"{settings}.toml"} if isinstance(settings, str) else {"settings": settings}
            )
            lake = taxolake.Warehouse(warehouse, progress=False, **chosen)
            for method in [only] if only else methods:
                [row] = taxolake.compare(lake, f"{data}-train", test=f"{data}-test", methods=[method])["methods"]
                report(study=study, data=data, settings=settings, **row)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder, sys.argv[1:] or list(STUDIES))
