"""The bytes of the graph half's input files: decompressed, decoded, and cut into blocks of whole lines."""

import bz2
import codecs
import contextlib
import io
import tarfile
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from isal import igzip, isal_zlib

from taxolake.errors import TaxolakeError
from taxolake.lake.folder import Folder
from taxolake.sources.text_file import check_encoding

BLOCK_BYTES = 16 * 2**20
MAX_LINE_BYTES = 256 * 2**20
_ZSTANDARD, _LZ4, _ZIP = b"\x28\xb5\x2f\xfd", b"\x04\x22\x4d\x18", b"PK\x03\x04"


@contextlib.contextmanager
def naming_damage(name: str) -> Iterator[None]:
    """Around reads only, so that a full disk is never blamed on the input."""
    try:
        yield
    except FileNotFoundError as error:
        raise TaxolakeError(f"No such file: {name}") from error
    except (EOFError, isal_zlib.error, igzip.BadGzipFile, tarfile.TarError) as error:  # type: ignore[misc]
        raise TaxolakeError(f"{name} is truncated or damaged ({error}). Get a whole copy, and run again.") from error
    except OSError as error:
        raise TaxolakeError(f"Can't read {name}: {error}") from error


def decompressed(raw: Any, name: str) -> io.BufferedReader:
    """The stream's content, by its first bytes rather than by its name."""
    stream = io.BufferedReader(raw)
    start = stream.peek(10)[:10]
    if start.startswith(b"\x1f\x8b"):
        return io.BufferedReader(igzip.open(stream))
    if start.startswith(b"BZh") and start[4:] == b"1AY&SY":
        return io.BufferedReader(bz2.open(stream))
    if start.startswith((_ZSTANDARD, _LZ4)):
        return io.BufferedReader(pa.CompressedInputStream(stream, "zstd" if start.startswith(_ZSTANDARD) else "lz4"))
    if start.startswith((_ZIP, b"PAR1", b"\xfd7zXZ")):
        raise TaxolakeError(f"{name} is not text, plain or compressed by gzip, bzip2 or zstd. Unpack or export it.")
    return stream


@contextlib.contextmanager
def open_content(file: Folder, name: str) -> Iterator[io.BufferedReader]:
    with contextlib.ExitStack() as stack:
        with naming_damage(name):
            content = decompressed(stack.enter_context(file.filesystem.open_input_file(file.path)), name)
        yield content


def line_blocks(stream: io.BufferedReader, name: str, encoding: str = "utf-8") -> Iterator[bytes]:
    """Blocks of whole lines in UTF-8, with no BOM or NUL. Only the file's last line can lack its line feed.

    A file that is said to be UTF-8 is not checked here, so that one bad line need not fail a whole shard.
    """
    with naming_damage(name):
        start = stream.peek(4096)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = "utf-16"
        as_bytes = codec_name(encoding) == "utf-8" and (b"\n" in start or b"\r" not in start)
        reader: Any = stream if as_bytes else io.TextIOWrapper(stream, encoding)
        mark = codecs.BOM_UTF8
        try:
            while block := reader.read(BLOCK_BYTES):
                rest = reader.readline(MAX_LINE_BYTES)
                if len(rest) == MAX_LINE_BYTES:
                    raise TaxolakeError(f"{name} has a line of over {MAX_LINE_BYTES // 2**20} MB.")
                block = block + rest if as_bytes else (block + rest).encode()
                yield (block.replace(b"\0", b"") if b"\0" in block else block).removeprefix(mark)
                mark = b""
        except UnicodeError as error:
            raise not_text(name, encoding) from error


def text_lines(file: Folder, name: str, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    number = 0
    with open_content(file, name) as stream:
        for block in line_blocks(stream, name, encoding):
            try:
                lines = block.decode().removesuffix("\n").split("\n")
            except UnicodeError as error:
                raise not_text(name, encoding) from error
            yield from ((number + place, line.rstrip()) for place, line in enumerate(lines, 1) if line.strip())
            number += len(lines)


def codec_name(encoding: str) -> str:
    check_encoding(encoding)
    return codecs.lookup(encoding).name.removesuffix("-sig")


def not_text(name: str, encoding: str) -> TaxolakeError:
    return TaxolakeError(f"{name} is not {encoding} text. Name its encoding, such as --encoding cp1252.")
