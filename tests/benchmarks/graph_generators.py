"""Synthetic inputs at web scale: a dump in WebIsADb's format, and a graph with its hubs."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from isal import igzip
from numba import njit

TUPLES_PER_ROW = 3.61
ROWS_PER_BLOCK = 20_000
PIECES = [
    b',1,1,"[',
    b'{""_id"":{""$numberLong"":""',
    b'""},""ipremod"":""',
    b'"",""ipostmod"":"""",""cpremod"":""',
    b'"",""cpostmod"":"""",""frequency"":',
    b'.0,""pidspread"":1,""pldspread"":1,""pids"":""',
    b'"",""plds"":""',
    b'.com;"",""provids"":""',
    b'""}',
    b']"\n',
    *(b"p8a;", b"p1;p2;", b"p5;", b"p3a;p34;", b"p2;", b"p21a;p12b;", b"p10;", b"p8b;"),  # six of eight pass the filter
]
PIECE_TEXT, PIECE_STARTS = np.frombuffer(b"".join(PIECES), np.uint8), np.cumsum([0, *map(len, PIECES)])
DIGITS = np.frombuffer(b"0123456789ABCDEF", np.uint8)
COMMA, SEMICOLON, LETTER_W = b",;w"


def write_dump(folder, tuples, *, shards=8, compress=False, seed=0):
    """Shards with about `tuples` tuples in all: heads drawn log-uniformly, frequencies from a power law."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = int(tuples / TUPLES_PER_ROW)

    def write_shard(shard):
        path = folder / f"tuplesdb.i{shard:03}.csv{'.gz' * compress}"
        room, written = np.empty(ROWS_PER_BLOCK * 16_000, np.uint8), 0
        random, stop = np.random.default_rng([seed, shard]), rows * (shard + 1) // shards
        with igzip.open(path, "wb", compresslevel=1) if compress else open(path, "wb") as file:
            file.write(b"_id,instance,class,frequency,pidspread,pldspread,modifications\n")
            for first in range(rows * shard // shards, stop, ROWS_PER_BLOCK):
                size, count = _rows(room, first, min(first + ROWS_PER_BLOCK, stop), rows, random)
                file.write(room[:size])
                written += count
        return written

    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(write_shard, range(shards)))


@njit(cache=True, nogil=True)
def _rows(out, first, stop, rows, random):
    at, tuples, frequencies = 0, 0, np.empty(7, np.int64)
    for row in range(first, stop):
        count = 1 + int(6.2 * random.random())
        for place in range(count):
            frequencies[place] = min(int((random.random() + 1e-6) ** -0.62), 200)
        at = _byte(out, _number(out, at, row), COMMA)
        at = _byte(out, _word(out, at, rows / 8, 0.35 + 0.65 * random.random()), COMMA)
        at = _byte(out, _word(out, at, rows / 100, 0.1 + 0.9 * random.random()), COMMA)
        at = _piece(out, _number(out, at, frequencies[:count].sum()), 0)
        for place in range(count):
            at = _piece(out, _byte(out, at, COMMA) if place else at, 1)
            at = _piece(out, _number(out, at, row * 8 + place), 2)
            at = _piece(out, _word(out, at, 50_000.0, random.random()) if random.random() < 0.5 else at, 3)
            at = _piece(out, _number(out, _word(out, at, 5_000.0, random.random()), place) if place else at, 4)
            at = _piece(out, _number(out, at, frequencies[place]), 5)
            at = _piece(out, _piece(out, at, 10 + int(8 * random.random())), 6)
            at, sentence = _piece(out, _word(out, at, 100_000.0, random.random()), 7), int(4e8 * random.random())
            for _ in range(frequencies[place]):
                at = _byte(out, _number(out, at, sentence), SEMICOLON)
            at = _piece(out, at, 8)
        at, tuples = _piece(out, at, 9), tuples + count
    return at, tuples


@njit(cache=True, _nrt=False, forceinline=True)
def _byte(out, at, byte):
    out[np.uint64(at)] = byte
    return at + 1


@njit(cache=True, _nrt=False, forceinline=True)
def _piece(out, at, piece):
    for position in range(PIECE_STARTS[piece], PIECE_STARTS[piece + 1]):
        at = _byte(out, at, PIECE_TEXT[np.uint64(position)])
    return at


@njit(cache=True, _nrt=False, forceinline=True)
def _number(out, at, value, base=10):
    end, bound, rest = at + 1, base, np.uint64(value)
    while value >= bound:
        end, bound = end + 1, bound * base
    for position in range(end - 1, at - 1, -1):
        _byte(out, position, DIGITS[rest % np.uint64(base)])
        rest //= np.uint64(base)
    return end


@njit(cache=True, _nrt=False, forceinline=True)
def _word(out, at, vocabulary, quantile):
    return _number(out, _byte(out, at, LETTER_W), int(vocabulary**quantile) * 7919, 16)


def hub_graph(terms, seed=0):
    """Distinct (hyponym, hypernym) ranks. 33M terms give 65M edges, and a largest hub of about 280,000 hyponyms.

    Each term draws one hypernym, and as many edges again draw both ends, all with a density of 1 / rank.
    """
    random = np.random.default_rng(seed)

    def draw(count, lowest_power):
        return (terms ** random.uniform(lowest_power, 1, count)).astype(np.int64) - int(terms**lowest_power)

    pairs = np.sort(np.append(np.arange(terms), draw(terms, 0.45)) << 32 | draw(2 * terms, 0.15))
    pairs = random.permutation(pairs[np.append(True, pairs[1:] != pairs[:-1])])
    hyponyms, hypernyms = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
    return hyponyms[hyponyms != hypernyms], hypernyms[hyponyms != hypernyms]


def write_pairs(folder, hyponyms, hypernyms, shards=4):
    """Ranks as the terms `t<rank>`, in the pairs format."""
    folder.mkdir(parents=True, exist_ok=True)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    for shard in range(shards):
        ends = [
            pc.binary_join_element_wise("t", pa.array(ranks[shard::shards]).cast(pa.string()), "")
            for ranks in (hyponyms, hypernyms)
        ]
        pyarrow.csv.write_csv(pa.table(ends, ["hyponym", "hypernym"]), folder / f"pairs-{shard}.tsv", options)
