"""From tuples to edges: the pattern filter, the sum by pair, the frequency filter, and no self-loops."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from taxolake.errors import TaxolakeError

# WebIsADb's patterns with the highest published precision (Seitner et al., 2016), best first.
TOP_PATTERNS = tuple("p6 p1 p4 p20a p20c p5 p10 p8c p7 p22a p20d p14 p28b p3a p8a p26 p8d p20b p8b p12a".split())  # noqa: SIM905
PATTERN_SETS = {"top20": TOP_PATTERNS, "all": None}


def chosen_patterns(patterns: str | Sequence[str]) -> Sequence[str] | None:
    """The ids that `top20`, a list or a comma-separated text stands for; None for `all`."""
    ids = (patterns if isinstance(patterns, str) else ",".join(patterns)).lower().replace(",", " ").split()
    if not ids or ("all" in ids and len(ids) > 1):
        raise TaxolakeError("--patterns takes top20, all, or pattern ids such as p1,p5,p8a.")
    return None if ids == ["all"] else [one for name in ids for one in PATTERN_SETS.get(name) or [name]]


def edges_of(tuples: DataFrame, *, patterns: Sequence[str] | None, min_frequency: int, partitions: int) -> DataFrame:
    """Each partition holds all the edges of its hyponyms. A tuple with no patterns, or no count, skips that filter."""
    kept = F.col("hyponym") != F.col("hypernym")
    if patterns is not None:
        kept &= F.col("patterns").isNull() | F.arrays_overlap("patterns", F.array(*map(F.lit, patterns)))
    return (
        tuples.where(kept)
        .select("hyponym", "hypernym", "frequency")
        # Most pairs occur once, so summing before the shuffle would only fill memory and spill.
        .repartition(partitions, "hyponym")
        .groupBy("hyponym", "hypernym")
        .agg(F.sum("frequency").alias("frequency"), F.max(F.col("frequency").isNull()).alias("uncounted"))
        .where(F.col("uncounted") | (F.col("frequency") >= min_frequency))
        .select("hyponym", "hypernym", "frequency")
    )


def digest_of(edges: DataFrame) -> int:
    """The same for the same edges and frequencies, in any order."""
    return edges.agg(F.bit_xor(F.xxhash64("hyponym", "hypernym", "frequency"))).collect()[0][0]
