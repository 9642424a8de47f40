"""Cutting texts into batches."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

BATCH_ROWS, BATCH_CHARACTERS = 4096, 500_000


def batches_of(texts: list[Any]) -> list[list[Any]]:
    """Small enough in rows and in characters to bound the memory of their n-grams. There is always one."""
    batches, start, characters = [], 0, 0
    for end, text in enumerate(texts):
        if end - start == BATCH_ROWS or characters > BATCH_CHARACTERS:
            batches.append(texts[start:end])
            start, characters = end, 0
        characters += len(text or "")
    return [*batches, texts[start:]]


def text_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[pa.RecordBatch, list[Any]]]:
    """Arrow batches cut by `batches_of`, each with its column `text` as a list."""
    for batch in batches:
        start = 0
        for texts in batches_of(batch["text"].to_pylist()):
            yield batch.slice(start, len(texts)), texts
            start += len(texts)
