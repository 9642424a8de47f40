"""Polysemy on the pairs of Roller et al. (2018), with WordNet: python -m tests.benchmarks.graph_polysemy"""

import tempfile

from tests.benchmarks.measure import DATA, report, taxolake

INPUTS = "--senses", DATA / "wordnet/index.noun.gz", "--vectors", DATA / "vectors/glove-subset.300d.txt.gz"
COMMANDS = [
    ("ingest", "isa", DATA / "hearst/hearst_counts.txt.gz", "--name", "g", "--format", "pairs"),
    ("graph", "build", "g"),
    ("graph", "features", "g"),
    ("polysemy", "train", "g", *INPUTS),
    ("polysemy", "score", "g"),
    ("polysemy", "train", "g", *INPUTS, "--set", "seed=1"),
    ("polysemy", "train", "g", *INPUTS, "--set", "seed=2"),
    ("polysemy", "train", "g", *INPUTS[:2]),
    ("polysemy", "train", "g", *INPUTS, "--classifier", "neural", "--study"),
]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as warehouse:
        for command in COMMANDS:
            run = taxolake(warehouse, *command)
            report(command=" ".join(map(str, command)), seconds=run.seconds, peak_gb=run.peak_gb, **run.result)
