# ruff: noqa: E402
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

torch = pytest.importorskip("torch", reason="needs the extra `neural`")

from taxolake.classify.branches import Branches
from taxolake.classify.papers import level_based, level_networks
from taxolake.classify.papers.path_networks import PathLesson, plan_networks
from taxolake.classify.papers.title_networks import resnet_50
from taxolake.classify.papers.training_loop import learn
from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.settings.methods import LevelSettings, TwoStepSettings
from taxolake.text.stems import Stems

PATHS = ["A", "A>b>x", "A>b>y", "A>b>z", "A>c>x", "A>c>y", "D>e", "D>f", "Lone"]
HIERARCHY = Hierarchy.from_paths(PATHS)
OWN_ROWS = np.isin(HIERARCHY.keys, PATHS).astype(int)
WORDS = pa.array([f"w{number}" for number in range(len(PATHS))])
ROWS = pa.table({"text": WORDS, "labels": [[path] for path in PATHS]})
VECTORS = np.random.default_rng(0).normal(size=(len(PATHS), 16)).astype(np.float32)


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)
    torch.manual_seed(0)


def test_the_text_cnn_is_a_convolution_with_max_pooling():
    cnn, words = level_networks.TextCnn(4, LevelSettings(windows=(3,), filters=5)).eval(), torch.randn(2, 7, 4)
    kernel = cnn.filters[0].weight.view(5, 3, 4).transpose(1, 2)
    wanted = torch.conv1d(words.transpose(1, 2), kernel, cnn.filters[0].bias).relu().amax(dim=2)
    torch.testing.assert_close(cnn(words), wanted)


def test_shared_pooling_has_the_values_and_gradients_of_its_equations(monkeypatch):
    monkeypatch.setattr(level_networks, "HIERARCHY_FEATURES_AT_ONCE", 100)
    x, layer, filters = torch.randn(5, 6, requires_grad=True), torch.nn.Linear(6, 7), torch.nn.Linear(6, 8)
    plain = filters(torch.sigmoid(layer.weight * x[:, None] + layer.bias[:, None])).relu().amax(dim=1)
    ours, inputs = level_networks.pool_hierarchy_features(x, layer, filters), [x, layer.weight, filters.weight]
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(result.sum(), inputs) for result in (ours, plain)))


@pytest.mark.parametrize(
    ("head", "layers", "inputs"),
    [
        ("Perceptrons", "hidden", [10, 10, 10, 10]),
        ("SharedOutput", "hidden", [10, 12, 13, 210]),
        ("SharedHidden", "hidden", [10, 14, 20, 316]),
        ("SharedPooling", "output", [10, 14, 20, 316]),
    ],
)
def test_each_level_sees_what_the_paper_shares_with_it(head, layers, inputs):
    network = getattr(level_networks, head)(10, [2, 3, 200, 4], LevelSettings(min_hidden=1, max_pooled=300))
    assert [layer.in_features for layer in getattr(network, layers)] == inputs
    assert network(torch.randn(3, 10)).shape == (3, 209)


def test_resnet_has_fifty_layers_on_its_main_path():
    layers = [name for name, weight in resnet_50(2000, 2, 5, dropout=0).named_parameters() if weight.dim() > 1]
    assert sum("shortcut" not in name for name in layers) == 50


@pytest.mark.parametrize("batching", ["single-sample", "mini-batch", "stratified", "balanced"])
@pytest.mark.parametrize("optimizer", ["adam", "rmsprop"])
def test_every_batch_strategy_fits_a_small_set(batching, optimizer):
    rate = {"adam": 0.02, "rmsprop": 0.002}[optimizer]
    settings = LevelSettings(batching=batching, optimizer=optimizer, learning_rate=rate, batch_size=6, epochs=15)
    no_stems = Stems("none", WORDS[:0], WORDS[:0])
    blank = level_based.LevelFc(HIERARCHY, False, OWN_ROWS, settings, 3, no_stems, WORDS, VECTORS, None)
    lesson = level_based._LevelLesson(settings, len(ROWS), VECTORS, blank)
    learnt = learn(lesson, lambda: [lesson.examples(ROWS)] * 2, seed=0)
    found = replace(blank, **learnt._asdict()).score(WORDS)
    assert [HIERARCHY.keys[node] for node in found.nodes[found.offsets[:-1]]] == PATHS


def path_lessons(**settings):
    settings, branches = TwoStepSettings(hard_tree_slots=6, **settings), Branches.of(HIERARCHY, OWN_ROWS, False)
    networks = plan_networks(HIERARCHY, branches, settings, 16, levels=9, resnet=True)
    return [PathLesson(settings, 9, VECTORS, network, HIERARCHY, branches, WORDS, "words") for network in networks]


def test_trees_get_a_network_by_the_length_of_their_code():
    planned = [(lesson.model.kind, len(lesson.model.code)) for lesson in path_lessons()]
    assert planned == [("first step", 3), ("hard", 6), ("simple", 2)]


def test_the_path_loss_masks_levels_past_the_end_and_slots_of_other_parents():
    lesson = path_lessons()[1]
    examples, code = lesson.examples(ROWS), torch.randn(6)

    def loss(row):
        words, targets = examples.words.take(np.array([row])), torch.as_tensor(examples.targets[[row]].toarray())
        return lesson.loss(lambda titles: code.expand(2, -1), torch.as_tensor(VECTORS), words, targets)

    assert len(examples.words) == 6
    torch.testing.assert_close(loss(0), -code[:3].log_softmax(0)[2])  # stop at A
    torch.testing.assert_close(loss(5), -code[:3].log_softmax(0)[1] - code[3:5].log_softmax(0)[1])  # A>c>y


def test_a_network_that_diverges_says_so():
    lesson = path_lessons(learning_rate=1e30, epochs=5)[0]
    with pytest.raises(TaxolakeError, match="learning_rate"):
        learn(lesson, lambda: [lesson.examples(ROWS)], seed=0)
