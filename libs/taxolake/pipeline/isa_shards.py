"""A shard's way into the staged folders: directly, or relayed by the driver where executors can't reach it."""

import contextlib
import hashlib
import io
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.parquet as pq

from taxolake.lake.folder import Folder
from taxolake.lake.tables.graph import ISA_TUPLES
from taxolake.lake.tables.operations import REJECTED_ROWS
from taxolake.sources.isa import read_shard
from taxolake.sources.isa_files import READ_BYTES, IsaFile, shards_in
from taxolake.sources.isa_text import naming_damage, open_content

WAVE_BYTES = 4 * 2**30
KEY_LENGTH = 32


@dataclass(frozen=True)
class Shard:
    name: str
    key: str
    """The same for the same content, so that finished work is recognised. Its staged files' names start with it."""
    place: Folder


def shard_of(file: IsaFile, name: str, position: int = 0) -> Shard:
    identity = repr((file.place.uri, file.size, file.stamp, name, position))
    return Shard(name, hashlib.sha256(identity.encode()).hexdigest()[:KEY_LENGTH], file.place)


@dataclass(frozen=True)
class Staging:
    """Where one ingest's shards go. Tasks take it in their closure."""

    format: str
    encoding: str
    tuples: Folder
    rejected: Folder

    def finished(self) -> dict[str, str]:
        """By a shard's key, the name that the two files of one whole attempt have."""
        tuples, rejected = (
            {entry.base_name for entry in folder.list(".parquet")} for folder in (self.tuples, self.rejected)
        )
        return {name[:KEY_LENGTH]: name for name in sorted(tuples & rejected)}

    def convert(self, shard: Shard) -> None:
        """Write a shard's two files, under a new name: those of an earlier attempt may be committed already."""
        name = f"{shard.key}-{uuid.uuid4().hex}.parquet"
        with (
            open_content(shard.place, shard.name) as stream,
            self.tuples.create(name) as tuples_file,
            self.rejected.create(name) as rejected_file,
            pq.ParquetWriter(rejected_file, REJECTED_ROWS.file_schema) as rejected,
            # Terms seldom repeat within a block and are in no order, so dictionaries and statistics would only cost.
            pq.ParquetWriter(
                tuples_file,
                ISA_TUPLES.file_schema,
                use_dictionary=["frequency", "patterns.list.element"],
                write_statistics=False,
            ) as tuples,
        ):
            rows = 0
            for block in read_shard(stream, shard.name, self.format, self.encoding):
                rows += block.rows
                for writer, table in ((tuples, block.tuples), (rejected, block.rejected)):
                    if len(table):
                        writer.write_table(table)
            tuples.add_key_value_metadata({"rows_read": str(rows)})

    def rows_read(self, name: str) -> int:
        with self.tuples.open(name) as file:
            return int(pq.read_metadata(file).metadata[b"rows_read"])


def streamed_shards(
    files: Iterable[IsaFile], format: str, passed_over: list[str]
) -> Iterator[tuple[Shard, io.BufferedReader]]:
    for file in files:
        with open_content(file.place, file.name) as content:
            for position, (name, stream) in enumerate(shards_in(content, file.name, format, passed_over)):
                yield shard_of(file, name, position), stream


def relay_wave(shards: Iterator[tuple[Shard, io.BufferedReader]], folder: Folder, cores: int) -> list[Shard]:
    """Copy the next shards into the warehouse, compressed, until there is work for every core. Empty at the end."""
    wave, size = [], 0
    for shard, stream in shards:
        with folder.create(shard.key) as file, contextlib.closing(pa.CompressedOutputStream(file, "lz4")) as copy:
            while True:
                with naming_damage(shard.name):
                    piece = stream.read(READ_BYTES)
                if not piece:
                    break
                size += copy.write(piece)
        wave.append(replace(shard, place=folder / shard.key))
        if size >= WAVE_BYTES and len(wave) >= cores:
            break
    return wave
