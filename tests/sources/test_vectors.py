import pytest

from taxolake import TaxolakeError
from taxolake.sources.vectors import read_vectors

CASED = "Apple 9 9 9\n. . . 7 7 7\napple 1 2 3\nAPPLE 8 8 8\n"
CASED += "NASA 4 5 -6e-1\nNasa 8 8 8\n1999 0 0 1\nat 5 6 6 6\npear 1 1 1\n"


@pytest.fixture
def read(lake, tmp_path):
    def read(text):
        (tmp_path / "vectors").write_bytes(text.encode())
        words, vectors = read_vectors(
            lake.locate(tmp_path / "vectors").folder, "vectors", {"apple", "nasa", "1999", ".", "at"}
        )
        return dict(zip(words, vectors.tolist(), strict=True))

    return read


@pytest.mark.parametrize("text", [CASED, "9 3\n" + CASED.replace("\n", " \r\n"), CASED.replace(" ", "\t")])
def test_cased_tokens_and_tokens_with_spaces(read, text):
    assert read(text) == {"apple": [1, 2, 3], "nasa": [4, 5, pytest.approx(-0.6)], "1999": [0, 0, 1]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CASED + "plum 1 2", "line 10: a word and 3 numbers"),
        ("20 3\n" + CASED, "truncated"),
        (CASED + "at 1 x 3\n", "line 10"),
        (CASED + "at 1 nan 3\n", "NaN"),
        ("plum 1 2 3\n", "None of the 1 words"),
        ("apple,1,2,3\n", "no word vectors"),
        ("", "no word vectors"),
    ],
)
def test_anything_else_is_refused(read, text, message):
    with pytest.raises(TaxolakeError, match=message):
        read(text)
