"""Immutable model versions in Delta. They are rows, not table history, so VACUUM never touches them."""

import json
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from taxolake.errors import TaxolakeError
from taxolake.lake.model_contents import ModelContents
from taxolake.lake.tables.operations import MODEL_ARRAYS, MODELS
from taxolake.lake.warehouse import Warehouse

FORMAT_VERSION = 3
PIECE_BYTES = 32 * 2**20

Version = dict[str, Any]
"""A row of `models`."""


class ModelStore:
    def __init__(self, lake: Warehouse, kind: str = "classifier") -> None:
        self.lake, self.kind = lake, kind

    def names(self) -> list[str]:
        return self.lake.slice(MODELS, kind=self.kind).values_of("model")

    def versions(self, model: str) -> list[Version]:
        rows = self.lake.slice(MODELS, kind=self.kind, model=model).scan().to_table().sort_by("version")
        return [{"model": model, **row} for row in rows.to_pylist()]

    def find(self, reference: str) -> Version:
        """The version that `name@version` names, or the live one of `name`."""
        model, number = split_reference(reference)
        versions = self.versions(model)
        if not versions:
            known = f" Its models: {', '.join(self.names())}." if self.names() else ""
            raise TaxolakeError(f"The warehouse {self.lake.settings.warehouse} has no model {model!r}.{known}")
        for version in versions:
            if version["live"] if number is None else version["version"] == number:
                return version
        raise TaxolakeError(f"The model {model!r} has no version {number}: its versions are 1 to {len(versions)}.")

    def save(
        self,
        model: str,
        contents: ModelContents,
        *,
        method: str,
        trained_on: str,
        summary: dict[str, Any],
        live: bool,
        artifact: str | None = None,
    ) -> Version:
        """Store the next version. The first is always live. Until the last commit, nobody sees any of it.

        Give `artifact`, a new unique name, where other tables must hold rows of the version before it appears.
        """
        row = {
            "live": False,
            "method": method,
            "trained_on": trained_on,
            "created_at": datetime.now(UTC),
            "size_bytes": sum(array.nbytes for array in contents.arrays.values()),
            "summary": json.dumps(summary, ensure_ascii=False),
            "artifact": self._write(contents, artifact or uuid.uuid4().hex),
            "format_version": FORMAT_VERSION,
        }

        def add(versions: list[Version]) -> None:
            versions.append(row | {"version": len(versions) + 1})
            if live or len(versions) == 1:
                make_live(versions, len(versions))

        return {"model": model, **self.change(model, add)[-1]}

    def change(self, model: str, edit: Callable[[list[Version]], None]) -> list[Version]:
        """Apply `edit` to the model's rows, in order of version, as one commit that no other job can come between."""

        def edited(rows: pa.Table) -> pa.Table:
            versions = rows.sort_by("version").to_pylist()
            edit(versions)
            return pa.Table.from_pylist(versions, MODELS.file_schema)

        return self.lake.slice(MODELS, kind=self.kind, model=model).update(edited).to_pylist()

    def load(self, version: Version) -> ModelContents:
        if version["format_version"] > FORMAT_VERSION:
            raise TaxolakeError(f"The model {version['model']!r} was stored by a newer taxolake. Upgrade to use it.")
        arrays: dict[str, np.ndarray] = {}
        for batch in self.lake.slice(MODEL_ARRAYS, artifact=version["artifact"]).scan().to_batches(batch_readahead=2):
            for piece, data in zip(batch.drop_columns("data").to_pylist(), batch["data"], strict=True):
                if piece["name"] not in arrays:
                    arrays[piece["name"]] = np.empty(piece["shape"], piece["dtype"])
                content = np.frombuffer(data.as_buffer(), np.uint8)
                _bytes(arrays[piece["name"]])[piece["offset"] : piece["offset"] + len(content)] = content
        return ModelContents(json.loads(arrays.pop("description").tobytes()), arrays)

    def _write(self, contents: ModelContents, artifact: str) -> str:
        schema = MODEL_ARRAYS.file_schema
        target = self.lake.slice(MODEL_ARRAYS, artifact=artifact)
        folder = target.stage()
        description = np.frombuffer(json.dumps(contents.description).encode(), np.uint8)
        with (
            folder.create("part-0.parquet") as file,
            pq.ParquetWriter(file, schema, use_dictionary=False, write_statistics=False, compression="none") as writer,
        ):
            for name, array in {"description": description, **contents.arrays}.items():
                content = _bytes(np.ascontiguousarray(array))
                for offset in range(0, max(len(content), 1), PIECE_BYTES):
                    piece = content[offset : offset + PIECE_BYTES].data
                    row = {"name": name, "dtype": array.dtype.str, "shape": array.shape, "offset": offset}
                    writer.write_table(pa.Table.from_pylist([row | {"data": piece}], schema))
        target.publish(folder)
        return artifact


def split_reference(reference: str) -> tuple[str, int | None]:
    model, at, number = reference.rpartition("@")
    return (model, int(number)) if at and number.isdecimal() else (reference, None)


def make_live(versions: list[Version], number: int) -> None:
    """An edit for `ModelStore.change`."""
    previous = next((version["version"] for version in versions if version["live"]), None)
    if previous != number:
        for version in versions:
            version["live"] = version["version"] == number
        versions[number - 1]["replaced"] = previous


def go_back(versions: list[Version], number: int) -> None:
    """An edit for `ModelStore.change`. Only the withdrawn version keeps a `replaced`, which records the rollback."""
    for version in versions:
        version["replaced"] = number if version["live"] else None
        version["live"] = version["version"] == number


def just_withdrawn(versions: list[Version]) -> int | None:
    """The version that a rollback withdrew, if no other has gone live since."""
    live = live_version(versions)
    if live["replaced"] is not None:
        return None
    return next((version["version"] for version in versions if version["replaced"] == live["version"]), None)


def live_version(versions: list[Version]) -> Version:
    return next(version for version in versions if version["live"])


def summary_of(version: Version) -> dict[str, Any]:
    return json.loads(version["summary"])


def _bytes(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)
