import itertools
import math
import random
import re
import string
from collections import Counter

import numpy as np
import pytest

from taxolake.classify import family_keys
from taxolake.classify.family_keys import NEAR_DUPLICATE, FamilyKeys, KnownProducts
from taxolake.text.hashed_words import HashedWords
from taxolake.text.ngrams import NgramCounts
from tests.variants import FORMS, with_variants


def products(count, seed=0, words=600):
    chance = random.Random(seed)
    vocabulary = ["".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(words)]
    return [(" ".join(chance.sample(vocabulary, 4)), chance.randrange(10)) for _ in range(count)]


def votes_of(rows):
    titles, labels = zip(*rows, strict=True)
    sets = HashedWords.of(titles).as_sets()
    keys = FamilyKeys.of(NgramCounts.of_hashes(sets.words), len(rows))
    numbers, varies = keys.vote(sets, np.array(labels) << 40)
    return keys, *(np.bincount(numbers, weights, len(keys.idf)) for weights in (None, varies))


def learn(rows):
    keys, texts, votes = votes_of(rows)
    return keys.with_votes(texts, votes)


def families(rows):
    return learn(rows).keys(HashedWords.of([title for title, _ in rows])).family


@pytest.mark.parametrize("form", FORMS)
def test_variants_share_a_family_and_products_do_not(form):
    found = families(with_variants(products(300), form)).reshape(300, 4)
    assert (found == found[:, :1]).all()
    assert len(set(found[:, 0])) == 300


def test_variant_words_may_be_as_rare_as_any_and_belong_to_one_category():
    chance, shades = random.Random(1), [title.split() for title, _ in products(30, seed=2, words=5000)]
    rows = [
        (f"{title} {shade}", label)
        for title, label in products(100)
        for shade in chance.sample(shades[label] + shades[10 + label], 4)
    ]
    found = families(rows).reshape(100, 4)
    assert (found == found[:, :1]).all(axis=1).mean() > 0.95


def test_equal_texts_share_a_family_whatever_their_spacing_case_and_label():
    titles = ["Red mug", "red  MUG ", "Ｒed mug.", "red mug 2", "0B21914", "0b21914", "0B21915", "緑茶", "茶緑"]
    found = families([(title, label) for label, title in enumerate(titles)] + [("red", 0), ("mug", 0)] * 50)
    assert np.unique(found[:9], return_inverse=True)[1].max() == 5
    assert found[0] == found[1] == found[2] != found[3]
    assert found[4] == found[5] != found[6]


@pytest.mark.parametrize("seed", range(3))
def test_votes_agree_with_a_comparison_of_all_pairs(seed):
    rows = with_variants(products(25, seed, words=80), "suffix", seed, count=3)
    sets = [(frozenset(filter(str.isalpha, re.findall(r"\w+", title.lower()))), label) for title, label in rows]
    counts, expected = Counter(word for words, _ in sets for word in words), Counter()

    def weight(words):
        return sum(math.log(len(rows) / counts[word]) for word in words)

    def rarest(words):
        repeated = sorted(counts[word] for word in words if counts[word] > 1)
        return {
            word for word in words if counts[word] > 1 and counts[word] <= repeated[: family_keys.BLOCKING_WORDS][-1]
        }

    for ours, label in set(sets):
        near = [
            theirs
            for theirs, other in sets
            if other == label
            and rarest(ours) & rarest(theirs)
            and 2 * weight(ours & theirs) > NEAR_DUPLICATE * (weight(ours) + weight(theirs))
        ]
        expected.update({word for theirs in near for word in ours - theirs if counts[word] > 1})
    keys, _, votes = votes_of(rows)
    ours = sorted((round(idf, 6), count) for idf, count in zip(keys.idf[1:], votes[1:], strict=True) if count)
    assert ours == sorted((round(weight([word]), 6), count) for word, count in expected.items())


def test_only_a_known_product_in_known_words_counts_as_a_variant():
    rows = with_variants(known := products(100), "suffix")
    model = KnownProducts(
        learn(rows), np.unique(learn(rows).keys(HashedWords.of([title for title, _ in rows])).product)
    )
    first, second = known[0][0], known[1][0]
    mixed = " ".join(itertools.chain(first.split()[:2], second.split()[2:]))
    titles = [f"{first} - 77 oz / Red", first, f"{first} for dogs", f"{mixed} - XL / Red", ""]
    assert model.contain(titles).tolist() == [True, True, False, False, False]
