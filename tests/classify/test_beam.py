import numpy as np
import pytest

from taxolake.classify.beam import Beam
from taxolake.classify.branches import Branches
from taxolake.hierarchy.hierarchy import Hierarchy


def random_search(seed, multi_label, **options):
    random = np.random.default_rng(seed)
    parents = {
        str(node): [str(above) for above in random.choice(node, 1 + multi_label)] if node > 2 else []
        for node in range(25)
    }
    hierarchy = Hierarchy.from_parents(parents, {})
    own_rows = (hierarchy.is_leaf | (random.random(25) < 0.3)).astype(int)
    branches = Branches.of(hierarchy, own_rows, multi_label)
    tables = [random.normal(size=(4, width)).astype(np.float32) for width in branches.widths]

    def score(rows, models, places, out):
        for row, model, place in zip(rows, models, places, strict=True):
            out[place : place + tables[model].shape[1]] = tables[model][row]

    def every_path(row, parent, total):
        choices = branches.at(parent)
        if (multi_label and parent < 25) or not len(choices):
            yield parent, total
        for at, choice in enumerate(choices):
            model = np.flatnonzero(branches.deciding == parent)
            gained = total - (max(0, 1 - tables[model[0]][row, at]) ** 2 if len(model) else 0)
            yield from [(parent, gained)] if choice >= 25 else every_path(row, choice, gained)

    found = Beam(branches, margins=True, **options).search(4, score)
    for row in range(4):
        ours = list(zip(found.nodes[found.rows == row], found.path_scores[found.rows == row], strict=True))
        yield ours, dict(sorted(every_path(row, 25, 0), key=lambda pair: pair[1]))


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_a_wide_beam_finds_every_node_by_its_best_path(seed, multi_label):
    for ours, expected in random_search(seed, multi_label, width=500, slack=np.inf):
        assert len(ours) == len(expected)
        assert dict(ours) == pytest.approx(expected, abs=1e-4)
        assert [score for _, score in ours] == sorted((score for _, score in ours), reverse=True)


@pytest.mark.parametrize("seed", range(5))
def test_pruning_keeps_true_scores_and_the_number_asked_for(seed):
    for ours, expected in random_search(seed, False, width=4, slack=0.1, at_least=2):
        assert 2 <= len(ours) <= 4
        assert dict(ours) == pytest.approx({node: expected[node] for node, _ in ours}, abs=1e-4)
