import re
import unicodedata
from collections import Counter
from itertools import pairwise

import numba
import numpy as np
import pytest

from taxolake.text.ngram_hashes import CHARACTERS, CONTEXT_TOKENS, WORD, Recipe, hash_field, room_for
from taxolake.text.ngrams import NgramCounts, Ngrams
from taxolake.text.normalise import character_kinds, code_points

COMPILED_HASH_FIELD = numba.njit(hash_field)
EVERYTHING = Recipe(3, 4, joints=True, style=True)


def fitted(texts, recipe=EVERYTHING):
    return Ngrams.fit(NgramCounts.of(texts, recipe), len(texts), recipe, 10**6)


def plain_joints(tokens):
    pairs = list(pairwise(tokens))
    return [(2, (one[-2:], other[:2])) for one, other in pairs] + [(1, ("stems", a[:4], b[:4])) for a, b in pairs]


def plain_style(tokens):
    masks = [re.sub(r"\d+", "0", token) for token in tokens]
    outlines = [re.sub(r"(.)\1+", r"\1", re.sub("[a-z]", "a", mask)) for mask in masks]
    length = len(" ".join(tokens)) + 1
    alone = [("outlines", *pair) for pair in pairwise(["", *outlines, ""])]
    alone += [("masks", *pair) for pair in pairwise(["", *masks, ""]) if "0" in "".join(pair)]
    alone += [("layout", *outlines), ("length", length // 4)]
    opened = [("outline", outline) for outline in outlines[1:]] + [("stem", token[:4]) for token in tokens[1:]]
    opened += [("length", length // 8), ("last", outlines[-1]), ("end", tokens[-1][-2:])]
    return [(1, gram) for gram in alone] + [(3, (tokens[0][:5], gram)) for gram in opened]


def plain_ngrams(text, recipe):
    """By the definition, each with its kind."""
    words = re.findall(r"[a-z0-9]+", text)
    pairs = list(zip(["^", *words], words, strict=False))
    grams = [(0, word) for word in words] + [(1, pair) for pair in pairs[1:]]
    grams += [(3, lead) for lead in [*pairs[:2], *words[-1:]]]
    for token in text.split():
        grams.append((1, re.sub(r"\d", "0", re.sub("[a-z]", "a", token))))
        grams += [(2, f" {token} "[at : at + size]) for size in (3, 4) for at in range(len(token) + 3 - size)]
    if tokens := text.split()[:CONTEXT_TOKENS]:
        grams += plain_joints(tokens) * recipe.joints + plain_style(tokens) * recipe.style
    return Counter(grams)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("recipe", [Recipe(3, 4), EVERYTHING])
def test_similarities_match_plain_tf_idf(seed, recipe):
    random = np.random.default_rng(seed)
    texts = ["".join(random.choice(list("abc12-  "), random.integers(0, 40 * (1 + seed)))) for _ in range(40)]
    counts = [plain_ngrams(text, recipe) for text in texts]
    seen = Counter(gram for count in counts for gram in count)
    weights = {gram: recipe.kind_weights[gram[0]] * (1 + np.log(41 / (1 + rows))) for gram, rows in seen.items()}
    plain = np.array([[np.sqrt(count[gram]) * weight for gram, weight in weights.items()] for count in counts])
    plain /= np.maximum(np.linalg.norm(plain, axis=1, keepdims=True), 1e-9)
    ours = fitted(texts, recipe).matrix(texts).toarray()
    np.testing.assert_allclose(ours @ ours.T, plain @ plain.T, atol=1e-5)


def test_counts_add_up_however_the_texts_are_cut():
    texts = [f"item {number * 7 % 31} of {number}" for number in range(200)]
    whole = NgramCounts.of(texts, EVERYTHING)
    parts = NgramCounts.sum(NgramCounts.of(texts[at : at + 9], EVERYTHING) for at in range(0, 200, 9))
    np.testing.assert_array_equal([whole.hashes, whole.counts], [parts.hashes, parts.counts])


def test_case_accents_and_width_give_the_same_features():
    forms = ["Écran 27", "ÉCRAN 27", unicodedata.normalize("NFD", "écran 27"), "Écran ２７"]
    rows = fitted([*forms, "mug"]).matrix(forms).toarray()
    assert rows[0].any()
    assert (rows == rows[0]).all()


def test_known_is_the_seen_share_of_a_vector_with_any_seen_word():
    ngrams, partly = fitted(["red mug", "緑茶"]), ["red zzz", "紅茶"]
    assert ngrams.vectorise(["red mug", "reds mugs", "", "!!"]).known.tolist() == [1, 0, 0, 0]
    np.testing.assert_allclose(ngrams.vectorise(partly).known, ngrams.matrix(partly).power(2).sum(axis=1), rtol=1e-5)
    assert ngrams.vectorise(partly).known.max() < 0.7


def test_a_vocabulary_without_some_ngrams_takes_them_for_unseen():
    ngrams = fitted(["red mug", "緑茶"])
    without = ngrams.without(NgramCounts.of(["緑茶"], ngrams.recipe).hashes)
    assert without.vectorise(["red mug", "緑茶"]).known.tolist() == [1, 0]
    assert (without.matrix(["red mug"]) != ngrams.matrix(["red mug"])).nnz == 0


@pytest.mark.parametrize("text", ["", "1", "1 2 3 4", "1\x1f2\x1f3", "茶茶茶 茶", "a-b-c"])
@pytest.mark.parametrize("sizes", [(1, 1), (1, 8), (3, 3)])
def test_the_densest_texts_fit_the_room_that_is_kept_for_them(text, sizes):
    recipe, (points, _) = Recipe(*sizes, joints=True, style=True), code_points([text])
    room, total, start = (np.empty((CONTEXT_TOKENS, 2), np.int64), np.empty(1000, np.uint32)), 0, 0
    while start < len(points):
        count, start = COMPILED_HASH_FIELD(points, start, len(points), character_kinds(), recipe, *room)
        total += count
    assert total < room_for(recipe, len(points))


def plain_hash(gram, kind):
    state = 0x2545F4914F6CDD1D
    for character in gram:
        state = (state ^ ord(character)) * 0x100000001B3 % 2**64
    state -= 2**64 * (kind == WORD and state >= 2**63)
    return ((state ^ state >> 29) * 0x5851F42D4C957F2D >> 32) & 0xFFFFFFFC | kind


@pytest.mark.parametrize("word", ["red", "mug", "x", "кружка", "250ml"])
def test_hashes_are_those_of_exact_integer_arithmetic_whatever_the_compiler_does(word):
    expected = {plain_hash(word, WORD), *(plain_hash(f" {word} "[at : at + 3], CHARACTERS) for at in range(len(word)))}
    assert expected <= set(NgramCounts.of([word], Recipe(3, 3)).hashes.tolist())
