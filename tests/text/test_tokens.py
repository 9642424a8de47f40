import random
import re

import numpy as np
import pyarrow as pa

from taxolake.text.tokens import tokenise
from taxolake.text.word_ids import WordIds, pack_words, unpack_words


def test_words_match_a_regular_expression_on_random_texts():
    draw = random.Random(0)
    texts = ["".join(draw.choices('aZЖé7 -,"\n\x1f', k=draw.randrange(12))) for _ in range(6000)]
    assert tokenise(pa.array(texts)).to_pylist() == [re.findall(r"\w+", text.lower()) for text in texts]


def test_forms_of_one_word_agree_and_ideographs_stand_alone():
    texts = pa.array(["Écran 15", "E\u0301CRAN １５", "赤い靴xl𠀋", None, "", "--"])
    assert tokenise(texts).to_pylist() == [["écran", "15"]] * 2 + [["赤", "い", "靴", "xl", "𠀋"], [], [], []]
    assert tokenise(pa.array([""])).to_pylist() == [[]]


def test_splitting_at_spaces_keeps_punctuation():
    assert tokenise(pa.array([" Style & Co.  Top "]), "spaces").to_pylist() == [["style", "&", "co.", "top"]]


def test_word_ids_skip_unknown_words_and_keep_order():
    words = unpack_words(pack_words(pa.array(["a", "ж"])))
    ids = WordIds.look_up(pa.array([["ж", "x", "a", "ж"], [], ["x"], ["a"]]), words)
    assert ids.counts(2).toarray().tolist() == [[1, 2], [0, 0], [0, 0], [1, 0]]
    assert ids.known.tolist() == [0.75, 0, 0, 1]
    assert ids.take(np.array([3, 0, 1])).padded(2, 9).tolist() == [[0, 9], [1, 0], [9, 9]]
