import random

import pyarrow as pa
import pytest

from taxolake.sources.terms import normalise_term, normalise_terms


@pytest.mark.parametrize(
    ("text", "term"),
    [
        (" Hot_Dog\t stand ", "hot dog stand"),
        ("ÉCRAN\u00a0plat", "écran plat"),
        ("NaN", "nan"),
        ("cafe\u0301", "café"),
        ("a\0b", "ab"),
        ("_", ""),
    ],
)
def test_spelling(text, term):
    assert normalise_term(text) == term


def test_a_column_is_spelled_as_its_terms_are_one_by_one():
    draw = random.Random(0)
    letters = [*map(chr, range(128)), *"  __aAÉİΣß\u00a0\u3000語" * 8]
    terms = ["".join(draw.choices(letters, k=draw.randrange(7))) for _ in range(20_000)]
    assert normalise_terms(pa.array(terms)[5:]).to_pylist() == [normalise_term(term) for term in terms[5:]]
    assert normalise_terms(pa.array(["", ""])).to_pylist() == ["", ""]
