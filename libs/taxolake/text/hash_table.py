"""An open-addressing table from 32-bit keys to 32-bit values: one int64 a slot, 0 when empty. Keys are not 0."""

from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

VALUE_MASK = 2**32 - 1


def slots_for(keys: int) -> int:
    """Half empty, so that a miss ends after a probe or two."""
    return 2 * keys + 1


@register_jitable
def wrapping_product(first: int, second: int) -> Any:
    """Modulo 2^64. The compiler takes a signed product never to overflow, and may drop the code where one does."""
    return np.int64(np.uint64(first) * np.uint64(second))


@numba.njit
def home(key: int, size: int) -> int:
    return ((wrapping_product(key, 0x9E3779B1) & VALUE_MASK) * size) >> 32


@numba.njit
def find(table: np.ndarray, start: int, size: int, key: int) -> int:
    """The slot of `table[start : start + size]` that holds `key`, or the empty one where it belongs."""
    slot = start + home(key, size)
    while (table[numba.uint64(slot)] != 0) & ((table[numba.uint64(slot)] >> 32) & VALUE_MASK != key):
        slot = slot + 1 if slot + 1 < start + size else start
    return slot


@numba.njit(cache=True)
def build(keys: np.ndarray, values: np.ndarray, table: np.ndarray) -> None:
    """Fill an empty table. Keys are distinct."""
    for i in range(len(keys)):
        key = np.int64(keys[i])
        table[find(table, 0, len(table), key)] = key << 32 | values[i]


@numba.njit(cache=True, nogil=True)
def look_up(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The value of each key, or 0."""
    values = np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        values[i] = table[find(table, 0, len(table), np.int64(keys[i]))] & VALUE_MASK
    return values
