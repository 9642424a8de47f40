"""Networks trained as Spark tasks. Each network has one task, which streams its rows in pieces that fit its memory."""

import io
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from taxolake.classify.papers.training_loop import Examples, Learnt, Lesson, learn
from taxolake.classify.training_set import TrainingSet
from taxolake.errors import TaxolakeError
from taxolake.lake.folder import Folder

MEMORY_PER_TEXT_BYTE, MEMORY_PER_ROW = 8, 200
BYTES_PER_PARAMETER = 16  # itself, its gradient and the optimizer's two moments
TASKS_PER_CORE = 2


def train_networks(data: TrainingSet, lessons: Sequence[Lesson]) -> list[Learnt]:
    """What each lesson's network learnt."""
    lake, seed = data.lake, data.lake.settings.seed
    budget = lake.settings.spark.task_memory_mb * 2**20
    needed = MEMORY_PER_TEXT_BYTE * data.bytes_under[-1] + MEMORY_PER_ROW * data.rows_under[-1]
    largest_first = sorted(range(len(lessons)), key=lambda number: -lessons[number].rows)
    tasks = min(len(lessons), TASKS_PER_CORE * lake.cores)
    shared = lake.spark.sparkContext.broadcast(lessons)  # unlike `ship`, it sends the vectors that they share once
    with lake.scratch() as scratch:
        pieces = data.rows.select("key", "text", "labels").repartition(int(needed // (budget / 2)) + 1, "key")
        lake.save(pieces, scratch / "rows")

        def train(numbers: list[int]) -> None:
            for number in numbers:
                learnt = _learn_from(scratch / "rows", shared.value[number], budget, seed)
                np.savez(content := io.BytesIO(), **learnt._asdict())
                with scratch.create(f"{number}.npz") as file:
                    file.write(content.getbuffer())

        shares = [largest_first[task::tasks] for task in range(tasks)]
        lake.spark.sparkContext.parallelize(shares, tasks).foreach(train)
        shared.destroy()
        files = (io.BytesIO(scratch.open(f"{number}.npz").read()) for number in range(len(lessons)))
        return [Learnt(**np.load(file)) for file in files]


def _learn_from(folder: Folder, lesson: Lesson, budget: int, seed: int) -> Learnt:
    with torch.device("meta"):
        needed = BYTES_PER_PARAMETER * sum(parameter.numel() for parameter in lesson.network().parameters())
    if needed > budget:
        raise TaxolakeError(
            f"Training the network takes {needed // 2**20 + 1:,} MB. Make it smaller, or raise spark.task_memory_mb."
        )
    names = [entry.base_name for entry in folder.list(".parquet")]

    def stream() -> Iterator[Examples]:
        for name in names:
            rows: pa.Table = pq.read_table(folder.open(name))
            if len(rows) and len((examples := lesson.examples(rows.sort_by("key").combine_chunks())).words):
                yield examples

    return learn(lesson, list(stream()).__iter__ if len(names) == 1 else stream, seed)
