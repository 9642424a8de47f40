"""Finding the shards of is-a tuples in files, folders and nested tar archives."""

import io
import os
import re
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pyarrow import fs

from taxolake.errors import TaxolakeError
from taxolake.lake.folder import Folder
from taxolake.lake.warehouse import Warehouse
from taxolake.sources.isa_text import decompressed, naming_damage, open_content

READ_BYTES = 2**20
_WEBISADB_NAME = re.compile(r"\.(csv|tar|tgz)(\.\w+)?$", re.IGNORECASE)
_NOT_DATA = re.compile(r"[._]|(readme|licen[cs]e)(\.|$)", re.IGNORECASE)


@dataclass(frozen=True)
class IsaFile:
    name: str
    place: Folder
    size: int
    stamp: tuple[int, ...]
    """Changes whenever the content may have."""


def list_files(lake: Warehouse, paths: Sequence[str], format: str) -> tuple[list[IsaFile], list[str]]:
    """Each file once, and the names of those in a folder that were passed over."""
    files, passed_over = {}, []
    for path in paths:
        place = lake.locate(path).folder
        found = place.filesystem.get_file_info(place.path)
        if found.type == fs.FileType.NotFound:
            raise TaxolakeError(f"No such file or folder: {path}")
        for entry in [found] if found.is_file else place.list(recursive=True):
            inside = entry.path.removeprefix(place.path)
            name = path.rstrip("/") + inside
            if entry.is_file and (not inside or holds_tuples(inside, format)):
                stamp = (entry.mtime_ns, os.stat(entry.path).st_ctime_ns if place.scheme == "file" else 0)
                files[entry.path] = IsaFile(name, Folder(place.filesystem, entry.path, place.scheme), entry.size, stamp)
            elif entry.type != fs.FileType.Directory:
                passed_over.append(name)
    return list(files.values()), passed_over


def holds_tuples(path: str, format: str) -> bool:
    """Whether a path inside a folder or an archive is meant as data."""
    parts = [part for part in path.split("/") if part not in ("", ".", "..")]
    return not any(map(_NOT_DATA.match, parts)) and (format != "webisadb" or bool(_WEBISADB_NAME.search(path)))


def is_archive(file: IsaFile) -> bool:
    with open_content(file.place, file.name) as stream, naming_damage(file.name):
        return _is_tar(stream)


def shards_in(
    stream: io.BufferedReader, name: str, format: str, passed_over: list[str]
) -> Iterator[tuple[str, io.BufferedReader]]:
    """The stream itself, or each shard of the archive that it is, in one pass. Read a shard before taking the next."""
    with naming_damage(name):
        if not _is_tar(stream):
            yield name, stream
            return
        with tarfile.open(fileobj=stream, mode="r|", bufsize=READ_BYTES // 16) as archive:
            for member in archive:
                inner = f"{name}/{member.name.removeprefix('./')}".encode(errors="replace").decode()
                if member.isfile() and holds_tuples(member.name, format):
                    yield from shards_in(decompressed(archive.extractfile(member), inner), inner, format, passed_over)
                elif not member.isdir():
                    passed_over.append(inner)
            # tarfile takes a missing or garbled header for the end. Reading on also makes gzip check its checksum.
            padding = b"".join(iter(lambda: bytes(set(archive.fileobj.read(READ_BYTES))), b""))
            if not padding or any(padding):
                raise tarfile.ReadError("the archive's end mark is missing")


def _is_tar(stream: io.BufferedReader) -> bool:
    return stream.peek(512)[257:263] in (b"ustar\0", b"ustar ") and b"\0" in stream.peek(512)[:512]
