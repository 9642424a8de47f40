"""Contracting one task's share of the edges into pieces: the components that those edges form by themselves."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse.csgraph import connected_components

from taxolake.graph.adjacency import edge_matrix

BYTES_PER_EDGE = 200  # peak memory of `contract`, for terms of about 20 bytes


@dataclass(frozen=True)
class Contraction:
    terms: pa.Table
    """term, in_degree, out_degree, and its piece's number."""
    pieces: pa.Table
    """name (its smallest term) and size. A piece's number is its row here, and larger pieces come first."""


def contract(edges: pa.Table) -> Contraction:
    """`edges` has the columns hyponym and hypernym, and at least one row."""
    ends = pa.chunked_array(edges["hyponym"].chunks + edges["hypernym"].chunks).cast(pa.large_string())
    coded = ends.dictionary_encode().combine_chunks()
    terms, (hyponyms, hypernyms) = coded.dictionary, coded.indices.to_numpy().reshape(2, -1)
    _, labels = connected_components(edge_matrix(hyponyms, hypernyms, len(terms)), directed=False)
    pieces = pa.table({"label": labels, "term": terms}).group_by("label", use_threads=False)
    pieces = pieces.aggregate([("term", "min"), ("term", "count")]).sort_by(
        [("term_count", "descending"), ("label", "ascending")]
    )
    return Contraction(
        pa.table(
            {
                "term": terms,
                "in_degree": np.bincount(hyponyms, minlength=len(terms)),
                "out_degree": np.bincount(hypernyms, minlength=len(terms)),
                "piece": np.argsort(pieces["label"].to_numpy())[labels],
            }
        ),
        pa.table({"name": pieces["term_min"], "size": pieces["term_count"]}),
    )
