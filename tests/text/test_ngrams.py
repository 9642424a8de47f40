import re
import unicodedata
from collections import Counter

import numpy as np
import pytest

from taxolake.text.ngrams import KIND_WEIGHTS, NgramCounts, Ngrams


def fitted(texts):
    return Ngrams.fit(NgramCounts.of(texts, (3, 4)), len(texts), (3, 4), 10**6)


def plain_ngrams(text):
    """By the definition, each with its kind."""
    words = re.findall(r"[a-z0-9]+", text)
    pairs = list(zip(["^", *words], words, strict=False))
    grams = [(0, word) for word in words] + [(1, pair) for pair in pairs[1:]]
    grams += [(3, lead) for lead in [*pairs[:2], *words[-1:]]]
    for token in text.split():
        grams.append((1, re.sub(r"\d", "0", re.sub("[a-z]", "a", token))))
        grams += [(2, f" {token} "[at : at + size]) for size in (3, 4) for at in range(len(token) + 3 - size)]
    return Counter(grams)


@pytest.mark.parametrize("seed", range(5))
def test_similarities_match_plain_tf_idf(seed):
    random = np.random.default_rng(seed)
    texts = ["".join(random.choice(list("abc12-  "), random.integers(0, 40))) for _ in range(40)]
    counts = [plain_ngrams(text) for text in texts]
    seen = Counter(gram for count in counts for gram in count)
    weights = {gram: KIND_WEIGHTS[gram[0]] * (1 + np.log(41 / (1 + rows))) for gram, rows in seen.items()}
    plain = np.array([[np.sqrt(count[gram]) * weight for gram, weight in weights.items()] for count in counts])
    plain /= np.maximum(np.linalg.norm(plain, axis=1, keepdims=True), 1e-9)
    ours = fitted(texts).matrix(texts).toarray()
    np.testing.assert_allclose(ours @ ours.T, plain @ plain.T, atol=1e-5)


def test_counts_add_up_however_the_texts_are_cut():
    texts = [f"item {number * 7 % 31} of {number}" for number in range(200)]
    whole = NgramCounts.of(texts, (3, 4))
    parts = NgramCounts.sum(NgramCounts.of(texts[at : at + 9], (3, 4)) for at in range(0, 200, 9))
    np.testing.assert_array_equal([whole.hashes, whole.counts], [parts.hashes, parts.counts])


def test_case_accents_and_width_give_the_same_features():
    forms = ["Écran 27", "ÉCRAN 27", unicodedata.normalize("NFD", "écran 27"), "Écran ２７"]
    rows = fitted([*forms, "mug"]).matrix(forms).toarray()
    assert rows[0].any()
    assert (rows == rows[0]).all()


def test_known_is_the_share_of_words_that_were_seen():
    known = fitted(["red mug", "緑茶"]).vectorise(["red mug", "red zzz", "reds mugs", "紅茶", "", "!!"]).known
    assert known.tolist() == [1, 0.5, 0, 0.5, 0, 0]
