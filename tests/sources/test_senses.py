import bz2

import pytest

from taxolake import TaxolakeError
from taxolake.sources.senses import read_senses

DBPEDIA = """# started 2016-06-16
<http://dbpedia.org/resource/Alien> <http://dbpedia.org/ontology/wikiPageDisambiguates> <http://dbpedia.org/resource/Alien_%28law%29> .
<http://dbpedia.org/resource/Caf%C3%A9_%28disambiguation%29> <http://dbpedia.org/ontology/wikiPageDisambiguates> <http://dbpedia.org/resource/X> .
<http://dbpedia.org/resource/AC/DC_Live> <http://www.w3.org/2000/01/rdf-schema#label> "AC/DC Live"@en .
"""  # noqa: E501


@pytest.fixture
def read(lake, tmp_path):
    def read(content):
        (tmp_path / "senses").write_bytes(content)
        batches = read_senses(lake.locate(tmp_path / "senses").folder, "senses")
        return [tuple(row.values()) for batch in batches for row in batch.to_pylist()]

    return read


def test_wordnet(read):
    content = b"  1 This software is provided n 2 3 \nbank n 10 2 @ ~ 10 4 09213565  \nfloppy_disk n 1 1 @ 1 0 02 \n"
    assert read(content) == [("wordnet", "bank", True), ("wordnet", "floppy disk", False)]


def test_dbpedia(read):
    expected = [("dbpedia", "alien", True), ("dbpedia", "café", True), ("dbpedia", "ac/dc live", False)]
    assert read(bz2.compress(DBPEDIA.encode())) == expected


def test_a_plain_list_as_a_spreadsheet_saves_it(read):
    content = b'\xef\xbb\xbfTerm\tSenses\r\n#1\t2\r\n\r\n"Hot_Dog"\t"1"\t\r\n'
    assert read(content) == [("list", "#1", True), ("list", "hot dog", False)]


@pytest.mark.parametrize(
    "content",
    [
        b'# saved on May 4, 2020\nterm,senses\n#1,2\n"paris, tx",1\n',
        b'"#1";"2"\n"paris, tx";"1"\n',
        b"Our terms\t\n\nterm\tsenses\n#1\t2\nparis, tx\t1\n",
    ],
)
def test_a_plain_list_with_another_separator_or_a_title(read, content):
    assert read(content) == [("list", "#1", True), ("list", "paris, tx", False)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"bank\t2\ncat\tmany\n", "senses, line 2"),
        (b"bank\tn/a\ncat\t2\n", "senses, line 1"),
        (b"bank\t0\n", "1 or more senses"),
        (b"bank 2\n", "term<TAB>senses"),
        (b"bank\t1,200\n", "term<TAB>senses"),
        (b"run v 41 2 @ ~ 41 4 092\n", "no nouns"),
        (b"caf\xe9\t2\n", "--encoding"),
    ],
)
def test_anything_else_is_refused(read, content, message):
    with pytest.raises(TaxolakeError, match=message):
        read(content)
