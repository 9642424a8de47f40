"""The n-grams of a text, as 32-bit hashes whose lowest two bits say what kind each is.

Stored models depend on these hashes: a recipe must always give the same ones.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable  # njit would compile a helper again for each constant argument

from taxolake.text.hash_table import wrapping_product
from taxolake.text.normalise import DIGIT, FIELD_END, IDEOGRAPH, LETTER, SPACE

WORD, PAIR, CHARACTERS, LEAD = range(4)
CONTEXT_TOKENS = 24
"""Joints and style describe a title, or how a document opens: they end after so many runs of non-spaces."""
_SEED, _PRIME = 0x2545F4914F6CDD1D, 0x100000001B3


class Recipe(NamedTuple):
    """Which n-grams a model has, besides words, word pairs, leading words and shapes."""

    shortest: int
    longest: int
    """Of the character n-grams."""
    joints: bool = False
    style: bool = False

    @property
    def kind_weights(self) -> np.ndarray:
        """Several sizes of character n-grams say much the same, so each counts for less."""
        return np.array([1.0, 0.7, 0.7 if self.shortest == self.longest else 0.55, 0.8 if self.style else 0.6])


@register_jitable
def room_for(recipe: Recipe, characters: int) -> int:
    """The most hashes that a text of this length has."""
    return (recipe.longest - recipe.shortest + 10) * (characters + 1)


@register_jitable
def hash_field(
    points: np.ndarray, start: int, end: int, kinds: np.ndarray, recipe: Recipe, tokens: np.ndarray, out: np.ndarray
) -> tuple[int, int]:
    """Hash `points[start:end]` up to the first field separator. Returns the number of hashes and where it stopped.

    `tokens` is room for where each of CONTEXT_TOKENS starts and stops.
    """
    count, end = _hash_words(points, start, end, kinds, out)
    spans = 0
    while start < end:
        stop = start
        while stop < end and kinds[points[stop]] != SPACE:
            stop += 1
        if stop > start:
            count = _hash_characters(points, start, stop, kinds, recipe, out, count)
            if spans < len(tokens):
                tokens[spans, 0], tokens[spans, 1], spans = start, stop, spans + 1
        start = stop + 1
    if recipe.joints:
        count = _hash_joints(points, tokens, spans, out, count)
    if recipe.style and spans:
        count = _hash_style(points, tokens, spans, kinds, out, count)
    return count, end + 1


@register_jitable
def _hash_words(points: np.ndarray, position: int, end: int, kinds: np.ndarray, out: np.ndarray) -> tuple[int, int]:
    """Words are runs of letters and digits. Leading words are the first, the first two and the last."""
    count, words, previous = 0, 0, _SEED
    while position < end and kinds[points[position]] != FIELD_END:
        kind = kinds[points[position]]
        state = _extend(_SEED, points[position])
        position += 1
        if kind in (LETTER, DIGIT):
            while position < end and LETTER <= kinds[points[position]] <= DIGIT:
                state = _extend(state, points[position])
                position += 1
        elif kind != IDEOGRAPH:
            continue
        out[count] = _finish(state, WORD)
        count += 1
        if words:
            out[count] = _finish(_extend(wrapping_product(previous, 31), state), PAIR)
            count += 1
        if words < 2:
            out[count] = _finish(_extend(wrapping_product(previous, 31), state), LEAD)
            count += 1
        previous, words = state, words + 1
    if words:
        out[count] = _finish(previous, LEAD)
        count += 1
    return count, position


@register_jitable
def _hash_characters(
    points: np.ndarray, start: int, stop: int, kinds: np.ndarray, recipe: Recipe, out: np.ndarray, count: int
) -> int:
    """The n-grams of a run of non-spaces, padded with a space at each end; then its shape, which is the same for
    `ab-12` and `xy-90`: makers' codes and units have a look of their own."""
    for first in range(start - 1, stop):
        state = _SEED
        for last in range(first, min(first + recipe.longest, stop + 1)):
            state = _extend(state, points[last] if start <= last < stop else 32)
            if last - first + 1 >= recipe.shortest:
                out[count] = _finish(state, CHARACTERS)
                count += 1
    state = _SEED + 1
    for position in range(start, stop):
        state = _extend(state, _class_of(points[position], kinds[points[position]]))
    out[count] = _finish(state, PAIR)
    return count + 1


@register_jitable
def _hash_joints(points: np.ndarray, tokens: np.ndarray, spans: int, out: np.ndarray, count: int) -> int:
    """Pairs that survive inflection: for `cordless drills`, the seam `ss dr` and the stems `cord dril`."""
    for token in range(1, spans):
        before, gap, start, stop = tokens[token - 1, 0], tokens[token - 1, 1], tokens[token, 0], tokens[token, 1]
        out[count] = _pair(1, _tail(points, before, gap), _head(points, start, stop, 2), CHARACTERS)
        out[count + 1] = _pair(2, _head(points, before, gap, 4), _head(points, start, stop, 4), PAIR)
        count += 2
    return count


@register_jitable
def _hash_style(
    points: np.ndarray, tokens: np.ndarray, spans: int, kinds: np.ndarray, out: np.ndarray, count: int
) -> int:
    """How a title is written, by itself and with its opening. Each supplier has its habits, and its own categories."""
    opening = _head(points, tokens[0, 0], tokens[0, 1], 5)
    outline = masked = layout = length = 0
    had_digit = False
    for token in range(spans):
        start, stop = tokens[token, 0], tokens[token, 1]
        next_outline, next_masked, has_digit = _looks(points, start, stop, kinds)
        out[count], out[count + 1] = _pair(3, outline, next_outline, PAIR), _pair(4, masked, next_masked, PAIR)
        count += 1 + (had_digit or has_digit)
        if token:
            out[count] = _pair(5, opening, next_outline, LEAD)
            out[count + 1] = _pair(6, opening, _head(points, start, stop, 4), LEAD)
            count += 2
        outline, masked, had_digit = next_outline, next_masked, has_digit
        layout, length = _pair_state(0, layout, outline), length + 1 + stop - start
    out[count], out[count + 1] = _pair(3, outline, 0, PAIR), _pair(4, masked, 0, PAIR)
    count += 1 + had_digit
    out[count], out[count + 1] = _pair(7, layout, 0, PAIR), _pair(8, length // 4, 0, PAIR)
    out[count + 2], out[count + 3] = _pair(9, opening, length // 8, LEAD), _pair(10, opening, outline, LEAD)
    out[count + 4] = _pair(11, opening, _tail(points, tokens[spans - 1, 0], tokens[spans - 1, 1]), LEAD)
    return count + 5


@register_jitable
def _looks(points: np.ndarray, start: int, stop: int, kinds: np.ndarray) -> tuple[int, int, bool]:
    """For `ab-250ml`: the hashes of its outline `a-0a` and of its mask `ab-0ml`, and that it has a digit."""
    outline, masked, previous, has_digit = _SEED, _SEED, -1, False
    for position in range(start, stop):
        kind = kinds[points[position]]
        current = 1 if kind == IDEOGRAPH else _class_of(points[position], kind)
        if current != previous:
            outline = _extend(outline, current)
        if current or previous:
            masked = _extend(masked, points[position] if current else 0)
        previous, has_digit = current, has_digit or kind == DIGIT
    return outline, masked, has_digit


@register_jitable
def _class_of(point: int, kind: int) -> int:
    return 0 if kind == DIGIT else 1 + (point < 128) if kind == LETTER else int(point)


@register_jitable
def _head(points: np.ndarray, start: int, stop: int, size: int) -> int:
    state = _SEED
    for position in range(start, min(start + size, stop)):
        state = _extend(state, points[position])
    return state


@register_jitable
def _tail(points: np.ndarray, start: int, stop: int) -> int:
    return _head(points, max(start, stop - 2), stop, 2)


@register_jitable
def _extend(state: int, value: int) -> int:
    return wrapping_product(state ^ value, _PRIME)


@register_jitable
def _pair_state(family: int, first: int, second: int) -> int:
    state = _extend(_extend(_SEED + 2, family), first)
    return _extend(state ^ (state >> 31), second)


@register_jitable
def _pair(family: int, first: int, second: int, kind: int) -> int:
    """`family` keeps equal parts with different meanings apart."""
    return _finish(_pair_state(family, first, second), kind)


@register_jitable
def _finish(state: int, kind: int) -> int:
    high = (state >> 29) & (2**35 - 1 if kind == CHARACTERS else -1)  # stored models have this difference
    mixed = wrapping_product(state ^ high, 0x5851F42D4C957F2D)
    return (((mixed >> 32) & 0xFFFFFFFC) or 4) | kind
