"""A pretrained sentence encoder, whose embedding joins a text's n-grams as further features."""

import functools
import hashlib
import tempfile
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from taxolake.errors import TaxolakeError
from taxolake.text.directions import unit
from taxolake.text.ngrams import Ngrams, Vectors

WEIGHT = 0.5
"""The embedding's length, beside the n-grams' length of 1."""
_LEVELS = 127


@dataclass(frozen=True)
class Encoder:
    """It holds the encoder's files, so a stored model never changes, and executors need no model hub."""

    key: str
    dimension: int
    files: dict[str, np.ndarray]
    centre: np.ndarray | None = None
    """Of the training rows' embeddings. What they all share would slow the solver down, and tells nothing."""
    weight: float = 1.0
    known: Mapping[str, str] = field(default_factory=dict)
    """Embeddings that training has made already, by the SHA-256 of their text. They are not stored."""

    @classmethod
    def fetch(cls, name: str) -> "Encoder":
        """From a model hub or a folder."""
        library = _sentence_transformers()
        try:
            model = library.SentenceTransformer(name, device="cpu")
        except (OSError, ValueError) as error:
            raise TaxolakeError(f"Can't load the encoder {name}: {str(error).splitlines()[0]}") from error
        with tempfile.TemporaryDirectory() as folder:
            model.save(folder, create_model_card=False)
            paths = [path for path in sorted(Path(folder).rglob("*")) if path.is_file()]
            files = {path.relative_to(folder).as_posix(): np.fromfile(path, np.uint8) for path in paths}
        return cls(uuid.uuid4().hex, len(model.encode("")), files)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Encoder) and other.key == self.key

    def annotate(self, texts: list[str]) -> list[str]:
        """Each text, followed by its embedding as hexadecimal bytes.

        Embedding is the slow step, and in this form its result goes wherever training sends the text.
        """
        if self.known and all(found := [self.known.get(hashlib.sha256(text.encode()).hexdigest()) for text in texts]):
            return [f"{text}{embedding}" for text, embedding in zip(texts, found, strict=True)]
        vectors = _load(self).encode(texts, batch_size=64, show_progress_bar=False)
        levels = np.rint(_LEVELS * vectors / np.abs(vectors).max(axis=1, keepdims=True)).astype(np.int8)
        return [text + row.tobytes().hex() for text, row in zip(texts, levels, strict=True)]

    def embeddings(self, annotated: list[str]) -> np.ndarray:
        """Those that `annotate` added, centred and of unit length."""
        levels = np.frombuffer(bytes.fromhex("".join(text[-2 * self.dimension :] for text in annotated)), np.int8)
        vectors = unit(levels.reshape(len(annotated), self.dimension).astype(np.float32))
        return vectors if self.centre is None else unit(vectors - self.centre)


@dataclass(frozen=True)
class NgramsAndEmbedding:
    """As `Ngrams`, for texts from `Encoder.annotate`."""

    ngrams: Ngrams
    encoder: Encoder

    @property
    def width(self) -> int:
        return self.ngrams.width + self.encoder.dimension

    def vectorise(self, texts: list[str]) -> Vectors:
        plain = self.ngrams.vectorise(self._plain(texts))
        x = self._joined(sparse.csr_array(plain[:3], shape=(len(texts), self.ngrams.width)), texts)
        return Vectors(x.data, x.indices.astype(np.int32), x.indptr.astype(np.int64), plain.known)

    def matrix(self, texts: list[str]) -> sparse.csr_array:
        return self._joined(self.ngrams.matrix(self._plain(texts)), texts)

    def _plain(self, texts: list[str]) -> list[str]:
        return [text[: -2 * self.encoder.dimension] for text in texts]

    def _joined(self, ngrams: sparse.csr_array, texts: list[str]) -> sparse.csr_array:
        vectors = self.encoder.weight * self.encoder.embeddings(texts)
        return sparse.hstack([ngrams, sparse.csr_array(vectors)], format="csr")


@functools.lru_cache(maxsize=2)
def _load(encoder: Encoder) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in encoder.files.items():
            path = Path(folder, name).resolve()
            if not path.is_relative_to(Path(folder).resolve()):
                raise TaxolakeError(f"The model's encoder is damaged: it holds the file {name!r}.")
            path.parent.mkdir(parents=True, exist_ok=True)
            content.tofile(path)
        return _sentence_transformers().SentenceTransformer(folder, local_files_only=True)


def _sentence_transformers() -> Any:
    try:
        import sentence_transformers
        from transformers.utils import logging
    except ModuleNotFoundError:
        raise TaxolakeError(
            "An encoder needs sentence-transformers: install the extra, `pip install '.[encoder]'`."
        ) from None
    logging.disable_progress_bar()
    return sentence_transformers
