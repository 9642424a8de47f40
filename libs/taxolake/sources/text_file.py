"""Opening a user's text file: local or on S3, plain or compressed."""

import contextlib
import io
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, TextIO

import pyarrow as pa
from pyarrow import fs

from taxolake.errors import TaxolakeError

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
    def text(self, encoding: str, newline: str = "") -> Iterator[TextIO]:
        try:
            codec = "utf-8-sig" if encoding.lower().replace("-", "") == "utf8" else encoding
            with self.open() as stream:
                yield io.TextIOWrapper(stream, codec, newline=newline)
        except UnicodeError as error:
            raise TaxolakeError(
                f"{self.name} is not {encoding} text. Save it as UTF-8, or name its encoding, "
                "such as --encoding cp1252 or --encoding utf-16."
            ) from error
        except OSError as error:
            raise TaxolakeError(f"Can't read {self.name}: {error}") from error


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except LookupError:
        raise TaxolakeError(f"--encoding {encoding} is not known. Try utf-8, utf-16, cp1252 or cp1251.") from None
