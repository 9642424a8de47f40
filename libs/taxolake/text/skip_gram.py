"""Skip-gram with negative sampling (Mikolov et al., 2013), on arrays. word2vec.py spreads it over Spark."""

from collections.abc import Iterable

import numba
import numpy as np

from taxolake.settings.methods import SkipGramSettings
from taxolake.text.word_ids import WordIds

SUBSAMPLING = 1e-3
NOISE_POWER = 0.75
NOISE_SLOTS_PER_WORD = 16


def initial_weights(words: int, dimension: int, seed: int) -> np.ndarray:
    """The word vectors and the context vectors, stacked."""
    weights = np.zeros((2, words, dimension), np.float32)
    np.random.default_rng(seed).random(dtype=np.float32, out=weights[0])
    weights[0] -= 0.5
    weights[0] /= dimension
    return weights


def train_span(
    weights: np.ndarray,
    sentences: WordIds,
    counts: np.ndarray,
    settings: SkipGramSettings,
    *,
    passes: int,
    span: tuple[float, float],
    seed: Iterable[int],
) -> None:
    """Update the weights in place. `span` is the part of the whole training, from 0 to 1, that these passes are."""
    random = np.random.default_rng(list(seed))
    # In a small vocabulary every word is frequent, and the usual threshold would drop nearly all of the corpus.
    rarity = max(SUBSAMPLING, 1 / len(counts)) * counts.sum() / counts
    keep = (np.sqrt(rarity) + rarity).astype(np.float32)
    noise_shares = counts**NOISE_POWER / np.sum(counts**NOISE_POWER)
    slots = np.ceil(noise_shares * NOISE_SLOTS_PER_WORD * len(counts)).astype(np.int64)
    noise = np.repeat(np.arange(len(counts), dtype=np.int32), slots)
    rates = settings.learning_rate * (1 - np.linspace(*span, passes + 1))
    for number in range(passes):
        order = random.permutation(len(sentences))
        corpus = sentences.ids, sentences.offsets, order, keep, noise
        steps = settings.window, settings.negatives, rates[number], rates[number + 1]
        _train_pass(weights[0], weights[1], *corpus, *steps, int(random.integers(2**31)))


def merge_changes(changes: Iterable[np.ndarray]) -> np.ndarray:
    """One change from those that workers made to the same weights.

    For each vector, changes at right angles add up, and equal ones count once. A plain mean would shrink what only
    one worker learnt about a rare word, and a plain sum would overshoot on frequent ones.
    """
    remaining = iter(changes)
    total = next(remaining)
    separate = _squared_lengths(total)
    for change in remaining:
        total += change
        separate += _squared_lengths(change)
    together = np.maximum(_squared_lengths(total), np.maximum(separate, np.finfo(np.float32).tiny))
    total *= (separate / together)[..., None]
    return total


def _squared_lengths(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("...d,...d->...", vectors, vectors)


@numba.njit(cache=True, fastmath=True)
def _train_pass(
    vectors: np.ndarray,
    contexts: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    order: np.ndarray,
    keep: np.ndarray,
    noise: np.ndarray,
    window: int,
    negatives: int,
    first_rate: float,
    last_rate: float,
    seed: int,
) -> None:
    """Each word is predicted from its neighbours, which share one draw of noise words: those stay in the cache."""
    np.random.seed(seed)
    targets = np.empty(negatives + 1, np.int32)
    errors = np.empty(negatives + 1, np.float32)
    for done, sentence in enumerate(order):
        rate = np.float32(first_rate + (last_rate - first_rate) * done / len(order))
        words = _subsample(ids[offsets[sentence] : offsets[sentence + 1]], keep)
        for place, word in enumerate(words):
            targets[0] = word
            for k in range(1, len(targets)):
                targets[k] = noise[int(np.random.random() * len(noise))]
            reach = 1 + int(np.random.random() * window)
            for neighbour in range(max(0, place - reach), min(len(words), place + reach + 1)):
                if neighbour != place:
                    _step(vectors, contexts, words[neighbour], targets, errors, rate)


@numba.njit(cache=True)
def _subsample(words: np.ndarray, keep: np.ndarray) -> np.ndarray:
    kept, size = np.empty_like(words), 0
    for word in words:
        if keep[word] >= 1 or np.random.random() < keep[word]:
            kept[size] = word
            size += 1
    return kept[:size]


@numba.njit(cache=True, fastmath=True, inline="always")
def _step(
    vectors: np.ndarray, contexts: np.ndarray, word: int, targets: np.ndarray, errors: np.ndarray, rate: np.float32
) -> None:
    """One gradient step of the logistic loss, in which the first target is right and the others are noise."""
    one, dimension = np.float32(1), vectors.shape[1]
    for k in range(len(targets)):
        target, score = targets[k], np.float32(0)
        for d in range(dimension):
            score += vectors[word, d] * contexts[target, d]
        errors[k] = min(max(score, np.float32(-20)), np.float32(20))
    for k in range(len(targets)):
        error = rate * (np.float32(k == 0) - one / (one + np.exp(-errors[k])))
        errors[k] = error if k == 0 or targets[k] != targets[0] else 0
    for k in range(len(targets)):
        target, error = targets[k], errors[k]
        for d in range(dimension):
            vector, context = vectors[word, d], contexts[target, d]
            vectors[word, d] = vector + error * context
            contexts[target, d] = context + error * vector
