"""Word vectors in the text format of GloVe and word2vec."""

import itertools
import re
from collections.abc import Container

import numpy as np

from taxolake.errors import TaxolakeError
from taxolake.lake.folder import Folder
from taxolake.sources.isa_text import text_lines

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|nan|-?inf")
_LINES_TO_MEASURE = 20


def read_vectors(
    file: Folder, name: str, wanted: Container[str], encoding: str = "utf-8"
) -> tuple[list[str], np.ndarray]:
    """The `wanted` lower-case words that the file has, and their vectors.

    In a cased file a word takes its lower-case entry, or else its first entry in any case.
    """
    if re.search(r"\.bin(\.\w+)?$", name):
        raise TaxolakeError(f"{name} looks binary. Save it as text, as gensim's save_word2vec_format does.")
    lines = ((number, line.replace("\t", " ")) for number, line in text_lines(file, name, encoding))
    first = list(itertools.islice(lines, _LINES_TO_MEASURE))
    header = re.fullmatch(r" *(\d+) +(\d+)", first[0][1]) if first else None
    first = first[bool(header) :]
    dimension = int(header[2]) if header else _dimension([line for _, line in first])
    if dimension < 2:
        raise TaxolakeError(f"{name} holds no word vectors: each line should be a word and numbers, between spaces.")
    vectors: dict[str, np.ndarray] = {}
    exact, count = set(), 0
    for number, line in itertools.chain(first, lines):
        count += 1
        word, _, numbers = line.partition(" ")
        if line.count(" ") != dimension:  # a token with spaces in it, or other spacing, or a line cut short
            word, numbers = _split_from_right(line, dimension, f"{name}, line {number}")
        if (key := word.lower()) in wanted and key not in exact and (key == word or key not in vectors):
            vectors[key] = _vector(numbers, f"{name}, line {number}")
            exact.update([key] if key == word else [])
    if header and count < int(header[1]):
        raise TaxolakeError(
            f"{name} is truncated: its header promises {int(header[1]):,} vectors, and it has {count:,}."
        )
    if not vectors:
        raise TaxolakeError(f"None of the {count:,} words in {name} occurs in the graph's terms.")
    return list(vectors), np.stack(list(vectors.values()))


def _dimension(lines: list[str]) -> int:
    """The usual number of numbers at a line's end."""
    counts = [
        len(list(itertools.takewhile(_NUMBER.fullmatch, line.split(" ")[:0:-1]))) for line in map(_single_spaced, lines)
    ]
    return max(counts, key=counts.count, default=0)


def _single_spaced(line: str) -> str:
    return re.sub(" +", " ", line.strip(" "))


def _split_from_right(line: str, dimension: int, place: str) -> tuple[str, str]:
    fields = _single_spaced(line).split(" ")
    if len(fields) < dimension + (not line.startswith(" ")):
        raise TaxolakeError(f"{place}: a word and {dimension} numbers were expected, not {len(fields)} fields.")
    return " ".join(fields[:-dimension]), " ".join(fields[-dimension:])


def _vector(numbers: str, place: str) -> np.ndarray:
    try:
        vector = np.array(numbers.split(" "), np.float64)
    except ValueError as error:
        raise TaxolakeError(f"{place}: {error}.") from error
    if not (np.abs(vector) < 1e15).all():
        raise TaxolakeError(f"{place}: a number is infinite, too large or NaN.")
    return vector.astype(np.float32)
