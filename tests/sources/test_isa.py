import bz2
import gzip
import io
import random

import numpy as np
import pytest

from taxolake import TaxolakeError
from taxolake.sources import isa_text
from taxolake.sources.isa import read_shard
from taxolake.sources.isa_files import shards_in
from taxolake.sources.isa_text import decompressed
from taxolake.sources.webisadb import parse_row
from taxolake.sources.webisadb_scan import room_for, scan_rows
from tests.sources.isa_samples import HEADER, dump_row, modification, tar_of


def read(content, format="webisadb", encoding="utf-8"):
    """The tuples, and the rejected rows' lines and reasons."""
    shards = shards_in(decompressed(io.BytesIO(content), "file"), "file", format, [])
    blocks = [block for name, stream in shards for block in read_shard(stream, name, format, encoding)]
    tuples = sorted(tuple(row.values()) for block in blocks for row in block.tuples.to_pylist())
    return tuples, {row["line"]: row["reason"] for block in blocks for row in block.rejected.to_pylist()}


def scanned(line):
    out = room_for(len(line))
    count, _, declined = scan_rows(np.frombuffer(line, np.uint8), out)
    texts = [
        [bytes(out.text[c, out.offsets[c, t] : out.offsets[c, t + 1]]).decode() for c in range(3)] for t in range(count)
    ]
    return None if declined else [(*parts, frequency) for parts, frequency in zip(texts, out.frequencies, strict=False)]


def test_whatever_the_scan_takes_it_reads_as_the_standard_parsers_do():
    draw, taken = random.Random(0), 0

    def text(letters='ab ,&/\\"é語{}[]:'):
        return "".join(draw.choices(letters, k=draw.randrange(4)))

    for _ in range(4000):
        tuples = [
            modification(float(draw.randrange(300)), ipremod=text(), cpostmod=text(), plds=text()) for _ in range(2)
        ]
        line = dump_row(text("ab, "), text("ab, "), *tuples, separators=draw.choice([(",", ":"), (" , ", " : ")]))
        assert scanned(line) == parse_row(line.decode())
        place = draw.randrange(len(line) - 1)
        damaged = line[:place] + bytes(draw.choices(b'",\\{}[]:0.e u\r-', k=draw.randrange(3))) + line[place + 1 :]
        if (found := scanned(damaged)) is not None:
            assert found == parse_row(damaged.decode()), damaged
            taken += 1
    assert taken > 400


def test_the_oddities_of_real_shards():
    rows = [
        dump_row("Failure,period", "NULL", modification(3.0, "p1;p10;", ipremod="huge", cpostmod="of_note")),
        dump_row("b", "chain", modification(ipremod="b&q")).replace(b"&", b"\\u0026"),
        dump_row("long", "row", modification(provids="12345;" * 40_000, ipremod="😀")),
        dump_row("nul", "byte").replace(b"a.org", b"a\0.org"),
        dump_row('12" pan', "two\nlines", modification(1e7)).replace(b"10000000.0", b"1.0E7"),
        dump_row("loop", "loop", modification(pids="")),
    ]
    tuples = [
        ('12" pan', "two lines", 10**7, ["p1"]),
        ("b&q b", "chain", 1, ["p1"]),
        ("huge failure,period", "null of note", 3, ["p1", "p10"]),
        ("loop", "loop", 1, []),
        ("nul", "byte", 1, ["p1"]),
        ("😀 long", "row", 1, ["p1"]),
    ]
    assert read(HEADER + b"".join(rows)) == (tuples, {})


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (b"1,a,b\n", "3 comma-separated fields"),
        (dump_row("a", "b")[:55] + b"\n", "not a CSV row"),
        (b'1,a,b,1,1,1,"[{oops}]"\n', "not JSON"),
        (b'1,a,b,1,1,1,"[]"\n', "one or more"),
        (dump_row("a", "b", modification(), modification(-1)), "frequency -1"),
        (dump_row("a", "b", modification(ipremod=5)), "not text"),
        (dump_row("_", "b", modification(ipremod="x"), modification()), "blank term"),
        (dump_row("café", "b").replace("é".encode(), b"\xe9"), "--encoding"),
    ],
)
@pytest.mark.parametrize("block_bytes", [1, 2**20])
def test_a_broken_row_is_rejected_alone(row, reason, block_bytes, monkeypatch):
    monkeypatch.setattr(isa_text, "BLOCK_BYTES", block_bytes)
    tuples, rejected = read(HEADER + dump_row("before", "b") + row + dump_row("next", "b"))
    assert [hyponym for hyponym, *_ in tuples] == ["before", "next"]
    assert list(rejected) == [3]
    assert reason in rejected[3]


SAVED_AS = {
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
    "no last line feed": lambda data: data[:-1],
    "no header": lambda data: data.partition(b"\n")[2],
    "capitals in the header": lambda data: data[:12].upper() + data[12:],
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "nested archive": lambda data: gzip.compress(
        tar_of({"a.tar": tar_of({"a.csv": data, "._a.csv": b"\xff"}), "README": b"Hi"})
    ),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(
    ("format", "content", "frequency", "patterns"),
    [
        ("webisadb", HEADER + dump_row("café", "na", modification(4.0)), 4, ["p1"]),
        ("pairs", "hyponym\thypernym\tcount\nCafé\tna\t4\n".encode(), 4, None),
        ("pairs", "hyponym\thypernym\ncafé\tNA\t\n".encode(), None, None),
        ("probase", "hypernym\thyponym\tcount\nna\tcafé\t 4.0\n".encode(), 4, None),
        ("webisagraph", "hyponym~#@~hypernym\ncafé~#@~na\n".encode(), None, None),
    ],
)
def test_every_format_however_it_was_saved(format, content, frequency, patterns, save):
    assert read(save(content), format) == ([("café", "na", frequency, patterns)], {})


def test_pairs_keep_stray_quotes_and_reject_what_does_not_fit():
    content = '"big\tbox\t2\n12" pan\tpan\nalone\na\tb\t3\tx\na\tb\tmany\na\tb\t1.000\n\tb\t3\ncafé\tb\t1\n'
    tuples, rejected = read(content.encode("cp1252"), "pairs", "cp1252")
    assert tuples == [('"big', "box", 2, None), ('12" pan', "pan", None, None), ("café", "b", 1, None)]
    assert list(rejected) == [3, 4, 5, 6, 7]


def test_pairs_as_a_spreadsheet_quotes_them():
    tuples, _ = read(b'"12"" pan"\tpan\t1\n"cat"\t"animal"\t"2"\n"hamlet"\tplay\t3\n', "pairs")
    assert [row[:3] for row in tuples] == [('"hamlet"', "play", 3), ('12" pan', "pan", 1), ("cat", "animal", 2)]


@pytest.mark.parametrize("format", ["pairs", "probase"])
@pytest.mark.parametrize(
    "content",
    [
        'Our terms,,\n,,\nhyponym,hypernym,count\n"paris, tx",city,3\n"12"" pan",pan,1\n',
        'hyponym;hypernym;count\nparis, tx;city;3\n"12"" pan";pan;1\n',
        'Our terms\n\nHypernym\tHyponym\tCount\ncity\tparis, tx\t3\npan\t12" pan\t1\n',
    ],
)
def test_pairs_with_another_separator_order_or_a_title(format, content):
    assert read(content.encode(), format) == ([('12" pan', "pan", 1, None), ("paris, tx", "city", 3, None)], {})


def test_a_comma_separates_nothing_in_a_file_with_tabs():
    assert read(b"paris, tx\nparis, fr\ncat\tanimal\n", "pairs")[0] == [("cat", "animal", None, None)]


SHARD = HEADER + b"".join(dump_row(f"term{number}", "b") for number in range(200))
ARCHIVE = tar_of({"a.csv": SHARD, "b.csv": SHARD})
SECOND_MEMBER = ARCHIVE.index(b"b.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SHARD[:-20], "file is truncated"),
        (b"", "file is truncated"),
        (gzip.compress(SHARD)[:-30], "file is truncated"),
        (bz2.compress(SHARD)[:-30], "file is truncated"),
        (gzip.compress(ARCHIVE)[:-4], "file.* is truncated"),
        (gzip.compress(ARCHIVE)[:-8] + b"\1" * 8, "file.* is truncated or damaged"),
        (ARCHIVE[:-15_000], "file/b.csv is truncated"),
        (ARCHIVE[:SECOND_MEMBER], "file is truncated"),
        (ARCHIVE.replace(b"b.csv", b"c.csv"), "file is truncated or damaged"),
        (tar_of({"x.tar": tar_of({"a.csv": SHARD[:-20]})}), "file/x.tar/a.csv is truncated"),
        (b"cat\tanimal\t3\n", "file has no row in the webisadb format. Line 1"),
        (b"PK\x03\x04zip", "file is not text"),
    ],
    ids=range(12),
)
def test_a_broken_shard_is_named(content, message):
    with pytest.raises(TaxolakeError, match=message):
        read(content)


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(isa_text, "BLOCK_BYTES", 100)
    monkeypatch.setattr(isa_text, "MAX_LINE_BYTES", 2**20)
    with pytest.raises(TaxolakeError, match="a line of over 1 MB"):
        read(b"x" * 2**21, "pairs")
