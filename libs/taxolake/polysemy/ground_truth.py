"""The graph's terms that a sense inventory knows, and a balanced sample of them."""

from typing import NamedTuple

import numpy as np
from pyspark.sql import DataFrame

from taxolake.errors import TaxolakeError
from taxolake.graph.index import GraphIndex
from taxolake.lake.warehouse import Warehouse

MIN_TERMS_IN_CLASS = 10


class Labelled(NamedTuple):
    nodes: np.ndarray
    polysemous: np.ndarray


def label_nodes(lake: Warehouse, index: GraphIndex, senses: DataFrame) -> dict[str, Labelled]:
    """Each inventory's labels, and last their `union` if there are several. One entry with two senses decides."""
    found: dict[str, list[np.ndarray]] = {}
    for batch in lake.stream(senses.select("inventory", index.key().alias("key"), "polysemous")):
        entries = np.column_stack([index.nodes.find(np.asarray(batch["key"])), np.asarray(batch["polysemous"])])
        inventories = batch["inventory"].dictionary_encode()
        for code, inventory in enumerate(inventories.dictionary.to_pylist()):
            found.setdefault(inventory, []).append(
                entries[(entries[:, 0] >= 0) & (inventories.indices.to_numpy() == code)]
            )
    groups = dict(sorted(found.items()))
    if len(groups) > 1:
        groups["union"] = [entries for group in found.values() for entries in group]
    return {inventory: _merged(*np.concatenate(group).T) for inventory, group in groups.items()}


def _merged(nodes: np.ndarray, polysemous: np.ndarray) -> Labelled:
    distinct = np.unique(nodes)
    return Labelled(distinct, np.isin(distinct, nodes[polysemous > 0]))


def balanced_sample(labelled: Labelled, inventory: str, most: int, seed: int) -> Labelled:
    """As many of each class as the smaller has, up to `most` in all, drawn at random and in random order."""
    classes = [np.flatnonzero(labelled.polysemous == label) for label in (True, False)]
    if (size := min(*map(len, classes), most // 2)) < MIN_TERMS_IN_CLASS:
        hint = " DBpedia takes two files: its disambiguations and its labels." if inventory == "dbpedia" else ""
        raise TaxolakeError(
            f"The senses ({inventory}) mark {len(classes[0]):,} of the graph's terms as polysemous and "
            f"{len(classes[1]):,} as monosemous. Training needs at least {MIN_TERMS_IN_CLASS} of each.{hint}"
        )
    random = np.random.default_rng(seed)
    rows = random.permutation(np.concatenate([random.choice(rows, size, replace=False) for rows in classes]))
    return Labelled(labelled.nodes[rows], labelled.polysemous[rows])
