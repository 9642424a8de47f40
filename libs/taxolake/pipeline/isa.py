"""`ingest isa`: files of is-a tuples into `isa_tuples`."""

import io
import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from taxolake.errors import TaxolakeError
from taxolake.lake.delta_log import DataFile
from taxolake.lake.folder import Folder
from taxolake.lake.run_log import Result, job
from taxolake.lake.session import is_local
from taxolake.lake.slice import Slice
from taxolake.lake.tables.graph import ISA_TUPLES
from taxolake.lake.tables.operations import REJECTED_ROWS
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.isa_shards import Shard, Staging, relay_wave, shard_of, streamed_shards
from taxolake.sources.isa import FORMATS
from taxolake.sources.isa_files import IsaFile, is_archive, list_files
from taxolake.sources.isa_text import codec_name
from taxolake.sources.text_file import Source, as_paths

PARSER_VERSION = 1  # raise it when the same file would give other rows, so that staged shards are not reused


@job("ingest isa")
def ingest_isa(
    lake: Warehouse, paths: Source | Sequence[Source], *, name: str, format: str, encoding: str = "utf-8"
) -> Result:
    """Make the tuples of these files, folders or archives the tuples of the graph `name`.

    Shards that an earlier run finished are not read again. Nothing is published until all of them are whole.
    """
    if format not in FORMATS:
        raise TaxolakeError(f"--format is one of {', '.join(FORMATS)}, not {format!r}.")
    tuples, rejected = lake.slice(ISA_TUPLES, graph=name), lake.slice(REJECTED_ROWS, kind="graph", name=name)
    key = (PARSER_VERSION, format, codec_name(encoding))
    staging = Staging(format, encoding, tuples.stage(key), rejected.stage(key))
    files, passed_over = list_files(lake, as_paths(paths), format)
    finished = set(staging.finished())
    with lake.step("Reading the shards"):
        shards = _convert_all(lake, files, staging, finished, passed_over)
    attempts = staging.finished()
    names = {attempts[shard.key] for shard in shards}
    tuple_files, rejected_files = _staged(tuples, staging.tuples, names), _staged(rejected, staging.rejected, names)
    rows, rejected_rows = sum(map(staging.rows_read, names)), sum(file.rows for file in rejected_files)
    if not rows:
        unread = f" Passed over, by their names: {', '.join(passed_over[:5])}." if passed_over else ""
        raise TaxolakeError(f"Found no tuples in the {format} format.{unread}")
    rejected.log.commit(rejected.keys, rejected_files, lambda live: live)
    if rejected_rows > lake.settings.max_rejected_share * rows or not tuple_files:
        first = rejected.scan(rejected_files).head(1).to_pylist()[0]
        raise TaxolakeError(
            f"{rejected_rows:,} of {rows:,} rows are broken, more than max_rejected_share allows, so no tuple was "
            f"stored. {first['source']}, line {first['line']}: {first['reason']}. The table rejected_rows has them all."
        )
    tuples.log.commit(tuples.keys, tuple_files, lambda live: live)
    return {
        "graph": name,
        "shards": len(shards),
        "resumed_shards": sum(shard.key in finished for shard in shards),
        "rows_read": rows,
        "rows_stored": rows - rejected_rows,
        "rows_rejected": rejected_rows,
        "tuples": sum(file.rows for file in tuple_files),
        "files_passed_over": passed_over,
    }


def _convert_all(
    lake: Warehouse, files: list[IsaFile], staging: Staging, finished: set[str], passed_over: list[str]
) -> list[Shard]:
    """Stage every shard that is not finished, and return all of them."""
    shards, streamed = [], []
    for file in sorted(files, key=lambda file: -file.size):
        shard = shard_of(file, file.name)
        if is_archive(file) or not (shard.key in finished or _executors_reach(lake, file)):
            streamed.append(file)
        else:
            shards.append(shard)
    _convert(lake, [shard for shard in shards if shard.key not in finished], staging)

    def unfinished() -> Iterator[tuple[Shard, io.BufferedReader]]:
        for shard, stream in streamed_shards(streamed, staging.format, passed_over):
            shards.append(shard)
            if shard.key not in finished:
                yield shard, stream

    if streamed:
        _relay(lake, unfinished(), staging)
    return shards


def _executors_reach(lake: Warehouse, file: IsaFile) -> bool:
    return file.place.scheme != "file" or is_local(lake.spark.sparkContext.master)


def _convert(lake: Warehouse, shards: list[Shard], staging: Staging) -> None:
    if shards:
        lake.spark.sparkContext.parallelize(shards, len(shards)).foreach(staging.convert)


def _relay(lake: Warehouse, shards: Iterator[tuple[Shard, io.BufferedReader]], staging: Staging) -> None:
    """The driver unpacks one wave while the executors convert the one before, so at most two are ever on disk."""

    def convert_and_delete(wave: list[Shard], folder: Folder) -> None:
        _convert(lake, wave, staging)
        folder.delete()

    with lake.scratch() as scratch, ThreadPoolExecutor(1) as background:
        converting: Future[None] | None = None
        for folder in (scratch / str(number) for number in itertools.count()):
            wave = relay_wave(shards, folder, lake.cores)
            if converting:
                converting.result()
            if not wave:
                return
            converting = background.submit(convert_and_delete, wave, folder)


def _staged(target: Slice, folder: Folder, names: set[str]) -> list[DataFile]:
    """The folder may also hold the files of other attempts, of other inputs, or of a file's earlier content."""
    return [file for file in target.staged_files(folder) if file.path.rpartition("/")[2] in names]
