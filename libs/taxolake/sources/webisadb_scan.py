"""WebIsADb's usual rows, CSV and JSON in one pass over their bytes.

The scan takes only what it is sure of and leaves every other line to the standard parsers. The text ends with a line
feed, and no step moves past one, so no read leaves the array. A step returns the next position, or DECLINED.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, njit, uint64

DECLINED = 0
LINE_FEED, RETURN, SPACE, QUOTE, COMMA, DOT, SLASH, ZERO, NINE, COLON, BACKSLASH = b'\n\r ",./09:\\'
OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT, LETTER_F, LETTER_U = b"[]{}fu"
HEX = np.array([int(chr(byte), 16) if chr(byte) in "0123456789abcdefABCDEF" else -1 for byte in range(256)])
ORDINARY = np.array([byte >= SPACE and byte not in (QUOTE, BACKSLASH) for byte in range(256)])

# Rows of `spans`, which holds where each part of the current tuple starts and ends.
IPREMOD, INSTANCE, IPOSTMOD, CPREMOD, CLASS, CPOSTMOD, PIDS, FREQUENCY, UNUSED = range(9)
KEY_IPREMOD, KEY_IPOSTMOD, KEY_CPREMOD, KEY_CPOSTMOD, KEY_PIDS, KEY_FREQUENCY = (
    int.from_bytes(key[-8:]) for key in (b"ipremod", b"ipostmod", b"cpremod", b"cpostmod", b"pids", b"frequency")
)


class Scanned(NamedTuple):
    """Room for the tuples. `text` and `offsets` have a row each for hyponyms, hypernyms and pattern lists."""

    text: np.ndarray
    offsets: np.ndarray
    frequencies: np.ndarray
    lines: np.ndarray


def room_for(size: int) -> Scanned:
    tuples = size // 32 + 1
    offsets = np.empty((3, tuples + 1), np.int32)
    offsets[:, 0] = 0
    return Scanned(np.empty((3, size), np.uint8), offsets, np.empty(tuples, np.int64), np.empty(tuples, np.int64))


@njit(cache=True)
def scan_rows(data: np.ndarray, out: Scanned) -> tuple[int, int, list[tuple[int, int, int]]]:
    """Fill `out`. Returns the numbers of tuples and of lines, and each declined line's (index, start, end)."""
    spans, declined = np.zeros((UNUSED + 1, 2), np.int64), [(0, 0, 0) for _ in range(0)]
    start = count = line = 0
    while start < len(data):
        end, filled = _row(data, start, spans, out, count)
        if end == DECLINED:
            end = start
            while _at(data, end) != LINE_FEED:
                end += 1
            declined.append((line, start, end))
        else:
            out.lines[count:filled] = line
            count = filled
        start, line = end + 1, line + 1
    return count, line, declined


@njit(cache=True, inline="always")
def _at(data: np.ndarray, position: int) -> int:
    return int64(data[uint64(position)])


@njit(cache=True, _nrt=False)
def _row(data: np.ndarray, at: int, spans: np.ndarray, out: Scanned, count: int) -> tuple[int, int]:
    for column in range(6):
        quoted = _at(data, at) == QUOTE
        at = start = at + quoted
        while ORDINARY[_at(data, at)] and (quoted or _at(data, at) != COMMA):
            at += 1
        part = INSTANCE if column == 1 else CLASS if column == 2 else UNUSED
        spans[part, 0], spans[part, 1] = start, at
        if (quoted and _at(data, at) != QUOTE) or _at(data, at + quoted) != COMMA:
            return DECLINED, 0
        at += quoted + 1
    if _at(data, at) != QUOTE or _at(data, at + 1) != OPEN_LIST:
        return DECLINED, 0
    at += 1
    while True:
        for part in (IPREMOD, IPOSTMOD, CPREMOD, CPOSTMOD, PIDS, FREQUENCY):
            spans[part, 0] = spans[part, 1] = 0
        at = _modification(data, _skip_spaces(data, at + 1), spans)
        if at == DECLINED or not _emit(data, spans, out, count):
            return DECLINED, 0
        at, count = _skip_spaces(data, at), count + 1
        if _at(data, at) != COMMA:
            break
    if _at(data, at) != CLOSE_LIST or _at(data, at + 1) != QUOTE:
        return DECLINED, 0
    at += 2 + (_at(data, at + 2) == RETURN)
    return (at if _at(data, at) == LINE_FEED else DECLINED), count


@njit(cache=True, _nrt=False)
def _modification(data: np.ndarray, at: int, spans: np.ndarray) -> int:
    """One object of strings, plain numbers and objects of those, such as `_id`."""
    if _at(data, at) != OPEN_OBJECT:
        return DECLINED
    depth = 1
    while True:
        at, part = _key(data, _skip_spaces(data, at + 1))
        if at == DECLINED:
            return DECLINED
        part = part if depth == 1 else UNUSED
        if _at(data, at) == OPEN_OBJECT and part == UNUSED and depth == 1:
            depth = 2
            continue
        if _at(data, at) == QUOTE and part != FREQUENCY:
            start, at = at + 2, _string(data, at)
            spans[part, 0], spans[part, 1] = start, at - 2
        elif part >= FREQUENCY:
            at, spans[part, 0] = _whole_number(data, at)
            spans[part, 1] = 1
        else:
            return DECLINED
        if at == DECLINED:
            return DECLINED
        at = _skip_spaces(data, at)
        while _at(data, at) == CLOSE_OBJECT:
            if depth == 1:
                return at + 1
            at, depth = _skip_spaces(data, at + 1), 1
        if _at(data, at) != COMMA:
            return DECLINED


@njit(cache=True, _nrt=False, forceinline=True)
def _skip_spaces(data: np.ndarray, at: int) -> int:
    while _at(data, at) == SPACE:
        at += 1
    return at


@njit(cache=True, _nrt=False, forceinline=True)
def _key(data: np.ndarray, at: int) -> tuple[int, int]:
    """A key and its colon. Returns where the value starts, and which part of the tuple it is."""
    if _at(data, at) != QUOTE or _at(data, at + 1) != QUOTE:
        return DECLINED, UNUSED
    start, at, code = at + 2, at + 2, 0
    while ORDINARY[_at(data, at)]:
        code, at = code << 8 | _at(data, at), at + 1
    part = UNUSED
    if at - start <= 8:
        for key, named in (
            (KEY_IPREMOD, IPREMOD),
            (KEY_IPOSTMOD, IPOSTMOD),
            (KEY_CPREMOD, CPREMOD),
            (KEY_CPOSTMOD, CPOSTMOD),
            (KEY_PIDS, PIDS),
        ):
            part = named if code == key else part
    elif at - start == 9 and code == KEY_FREQUENCY and _at(data, start) == LETTER_F:
        part = FREQUENCY
    if _at(data, at) != QUOTE or _at(data, at + 1) != QUOTE:
        return DECLINED, UNUSED
    at = _skip_spaces(data, at + 2)
    return (_skip_spaces(data, at + 1) if _at(data, at) == COLON else DECLINED), part


@njit(cache=True, _nrt=False, forceinline=True)
def _string(data: np.ndarray, at: int) -> int:
    """A JSON string between doubled quotes, whose escapes are all of the kinds that `_unescape` knows."""
    if _at(data, at + 1) != QUOTE:
        return DECLINED
    at += 2
    while True:
        while ORDINARY[_at(data, at)]:
            at += 1
        if _at(data, at) != BACKSLASH:
            return at + 2 if _at(data, at) == QUOTE and _at(data, at + 1) == QUOTE else DECLINED
        at, _ = _unescape(data, at)
        if at == DECLINED:
            return DECLINED


@njit(cache=True, _nrt=False)
def _unescape(data: np.ndarray, at: int) -> tuple[int, int]:
    """The position after the escape at `at`, and its code point."""
    kind = _at(data, at + 1)
    if kind in (BACKSLASH, SLASH):
        return at + 2, kind
    if kind == QUOTE and _at(data, at + 2) == QUOTE:
        return at + 3, kind
    if kind != LETTER_U:
        return DECLINED, 0
    code = 0
    for digit in range(at + 2, at + 6):
        if HEX[_at(data, digit)] < 0:
            return DECLINED, 0
        code = code * 16 + HEX[_at(data, digit)]
    return (DECLINED if 0xD800 <= code < 0xE000 else at + 6), code


@njit(cache=True, _nrt=False, forceinline=True)
def _whole_number(data: np.ndarray, at: int) -> tuple[int, int]:
    """`12` or `12.0`, of at most 12 digits."""
    start, value = at, 0
    while ZERO <= _at(data, at) <= NINE:
        value, at = value * 10 + _at(data, at) - ZERO, at + 1
    if not 0 < at - start <= 12 or (at - start > 1 and _at(data, start) == ZERO):
        return DECLINED, 0
    return (at + 2 if _at(data, at) == DOT and _at(data, at + 1) == ZERO else at), value


@njit(cache=True, _nrt=False)
def _emit(data: np.ndarray, spans: np.ndarray, out: Scanned, count: int) -> bool:
    """Write the current tuple as number `count`, if it has a frequency and there is room."""
    if count == len(out.frequencies) or not spans[FREQUENCY, 1]:
        return False
    text = out.text
    for column in range(3):
        begin = end = np.int64(out.offsets[column, count])
        for part in range(3 * column, min(3 * column + 3, FREQUENCY)):
            at, stop = spans[part, 0], spans[part, 1]
            if end + stop - at >= text.shape[1]:
                return False
            text[column, uint64(end)] = SPACE
            end += end > begin and stop > at
            while at < stop:
                if _at(data, at) == BACKSLASH:
                    at, code = _unescape(data, at)
                    end = _write_utf8(code, text, column, end)
                else:
                    text[column, uint64(end)] = _at(data, at)
                    at, end = at + 1, end + 1
        out.offsets[column, count + 1] = end
    out.frequencies[count] = spans[FREQUENCY, 0]
    return True


@njit(cache=True, _nrt=False)
def _write_utf8(code: int, text: np.ndarray, column: int, end: int) -> int:
    trailing = (code >= 0x80) + (code >= 0x800)
    text[column, end] = code >> 6 * trailing | (0, 0xC0, 0xE0)[trailing]
    for byte in range(1, trailing + 1):
        text[column, end + byte] = 0x80 | code >> 6 * (trailing - byte) & 0x3F
    return end + trailing + 1
