"""Opening a user's text file: local or on S3, plain or compressed."""

import contextlib
import io
import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa
from pyarrow import fs

from taxolake.errors import TaxolakeError

MAX_LINE_BYTES = 64 * 2**20
_CHUNK_BYTES = 2**15
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}

Source = str | os.PathLike[str]


def as_paths(paths: Source | Sequence[Source]) -> list[str]:
    """One path or several, as a list."""
    if not paths:
        raise TaxolakeError("Name at least one file.")
    return [os.fspath(paths)] if isinstance(paths, str | os.PathLike) else [os.fspath(path) for path in paths]


@dataclass(frozen=True)
class InputFile:
    name: str
    """For messages."""
    filesystem: fs.FileSystem
    path: str

    @property
    def suffix(self) -> str:
        """In lower case, without that of its compression."""
        suffixes = [suffix for suffix in PurePosixPath(self.path.lower()).suffixes if suffix not in _COMPRESSIONS]
        return suffixes[-1] if suffixes else ""

    @property
    def compression(self) -> str | None:
        return _COMPRESSIONS.get(PurePosixPath(self.path.lower()).suffix)

    def open(self) -> pa.NativeFile:
        return self.filesystem.open_input_stream(self.path, compression=self.compression)

    def open_seekable(self) -> Any:
        if not self.compression:
            return self.filesystem.open_input_file(self.path)
        unpacked = tempfile.TemporaryFile()  # noqa: SIM115 (the caller reads it)
        with self.open() as stream:
            shutil.copyfileobj(stream, unpacked)
        return unpacked

    @contextlib.contextmanager
    def lines(self, encoding: str, newline: str = "") -> Iterator[Iterator[str]]:
        """Each line with its end. One that is longer than `MAX_LINE_BYTES` is an error before it fills the memory."""
        try:
            codec = "utf-8-sig" if encoding.lower().replace("-", "") == "utf8" else encoding
            with self.open() as stream:
                yield itertools.chain.from_iterable(_LineReader(stream, self.name).chunks(codec, newline))
        except UnicodeError as error:
            raise TaxolakeError(
                f"{self.name} is not {encoding} text. Save it as UTF-8, or name its encoding, "
                "such as --encoding cp1252 or --encoding utf-16."
            ) from error
        except OSError as error:
            raise TaxolakeError(f"Can't read {self.name}: {error}") from error


class _LineReader(io.RawIOBase):
    """Counts the bytes that were read since a line last ended, which costs nothing for each line."""

    def __init__(self, stream: pa.NativeFile, name: str) -> None:
        self.stream, self.name, self.pending_bytes = stream, name, 0

    def chunks(self, codec: str, newline: str) -> Iterator[list[str]]:
        text = io.TextIOWrapper(io.BufferedReader(self, _CHUNK_BYTES), codec, newline=newline)
        while lines := text.readlines(_CHUNK_BYTES):
            self.pending_bytes = 0
            yield lines

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # The count includes the chunk's earlier lines, at up to 4 bytes a character, and what was read ahead.
        if self.pending_bytes > MAX_LINE_BYTES + 8 * _CHUNK_BYTES:
            raise TaxolakeError(f"{self.name} has a line of over {MAX_LINE_BYTES // 2**20} MB, the limit.")
        size: int = self.stream.readinto(buffer)
        self.pending_bytes += size
        return size


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except LookupError:
        raise TaxolakeError(f"--encoding {encoding} is not known. Try utf-8, utf-16, cp1252 or cp1251.") from None
