"""Splitting delimited bytes into cells, and reading the plain numbers among them in the same pass.

Every block ends in a line end, which is what stops each inner loop. Indices are made unsigned to spare numba's
test for negative ones.
"""

import math

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from service.native.arrays import Bytes
from service.native.jit import kernel

# What was seen in a column, as bits.
POINT, COMMA, LONG, OTHER, PROOF = 1, 2, 4, 8, 16

_LINE_FEED, _RETURN, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _E = b"\n\r +-.0e"
# An integer below 2**53 and a power of ten up to 1e22 are exact, so their quotient is correctly rounded
# (Clinger, 1990).
_TENS = np.array([float(10**power) for power in range(23)])
_FIVES = np.array([5**power for power in range(23)])


@kernel
def split(
    data: Bytes, delimiter: int, quote: int, ends: NDArray[np.int32], numbers: NDArray[np.float64], seen: Bytes
) -> int:
    """Fills `ends[row, column]` and `numbers[column, row]`. Gives the number of rows, or -1 if one is ragged.

    A cell that is not a plain number is NaN, and a plain one with too many digits to read here is infinite.
    """
    width, at, row = ends.shape[1], 0, 0
    while at < len(data):
        if _ends_line(data[uint64(at)]):  # an empty line, or the second half of CRLF
            at += 1
            continue
        if row == len(ends):
            return -1
        for column in range(width):
            while data[uint64(at)] == _SPACE:
                at += 1
            start, negative = at, int(data[uint64(at)] == _MINUS)
            first = start + negative
            at, value = _digits(data, first, 0)
            whole, places, flags = at - first, 0, 0
            mark, lead = data[uint64(at)], data[uint64(first)]
            if mark != delimiter and mark | 2 == _POINT:  # a point or a comma
                end, value = _digits(data, at + 1, value)
                at, places, flags = end, end - at - 1, POINT if mark == _POINT else COMMA
                flags |= PROOF * ((places != 3) | (whole > 3) | (lead == _ZERO) | (data[uint64(at)] | 32 == _E))
            ended = (data[uint64(at)] == delimiter) | _ends_line(data[uint64(at)])
            plain = (whole == 1) | ((whole > 1) & (lead != _ZERO))
            if ended & plain & (whole + places <= 15):
                number = value / _TENS[uint64(places)]
            else:
                digits, number = whole + places - (lead == _ZERO), np.nan
                if plain and digits <= 40:
                    at, power = _exponent(data, at)
                    if data[uint64(at)] == delimiter or _ends_line(data[uint64(at)]):
                        number = _scale(value, digits, power - places, bool(flags))
                if np.isnan(number):
                    at, flags = _cell_end(data, start, delimiter, quote), OTHER
                flags |= LONG * (number == np.inf)
            if (data[uint64(at)] == delimiter) == (column == width - 1):
                return -1
            ends[uint64(row), uint64(column)] = at
            numbers[uint64(column), uint64(row)] = number * (1 - 2 * negative)
            if flags & ~seen[uint64(column)]:
                seen[uint64(column)] |= flags
            at += 1
        row += 1
    return row


@kernel
def _ends_line(byte: int) -> bool:
    return (byte == _LINE_FEED) | (byte == _RETURN)


@kernel
def _digits(data: Bytes, at: int, value: int) -> tuple[int, int]:
    while uint64(data[uint64(at)] - _ZERO) < uint64(10):
        value = value * 10 + (data[uint64(at)] - _ZERO)
        at += 1
    return at, value


@kernel
def _exponent(data: Bytes, at: int) -> tuple[int, int]:
    if data[uint64(at)] | 32 != _E:
        return at, 0
    sign = data[uint64(at + 1)]
    first = at + 1 + int((sign == _MINUS) | (sign == _PLUS))
    end, power = _digits(data, first, 0)
    return (end, -power if sign == _MINUS else power) if 0 < end - first <= 2 else (at, 0)


@kernel
def _scale(value: int, digits: int, power: int, has_mark: bool) -> float:
    """`value * 10**power`. NaN for an integer so long that it may be a code."""
    fits = digits <= 18 and -22 <= power <= 0
    if fits and value < 2**53:
        return float(value / _TENS[-power])
    if not (has_mark or power):
        return np.nan
    return _divide(value, -power) if fits else np.inf


@kernel
def _divide(value: int, places: int) -> float:
    """`value / 10**places` correctly rounded, for a value that a float cannot hold. Infinite if it cannot tell.

    A first quotient by `5**places` is at most two units off, so its remainder is small, and exact even though the
    products wrap around. The divisor is odd, so there is no tie.
    """
    divisor = _FIVES[places]
    fraction, exponent = math.frexp(value / divisor)
    mantissa, shift = int(fraction * 2.0**53), 53 - exponent
    if shift < 0 or not 2**52 + 4 < mantissa < 2**53 - 4:
        return np.inf
    remainder = (value << shift if shift < 64 else 0) - mantissa * divisor
    twice = 2 * remainder
    mantissa += (twice > divisor) + (twice > 3 * divisor) - (twice < -divisor) - (twice < -3 * divisor)
    return math.ldexp(float(mantissa), -shift - places)


@kernel
def _cell_end(data: Bytes, at: int, delimiter: int, quote: int) -> int:
    while data[uint64(at)] == quote:  # a doubled quote closes and opens again
        at += 1
        while data[uint64(at)] != quote and at < len(data) - 1:
            at += 1
        at = min(at + 1, len(data) - 1)
    while data[uint64(at)] != delimiter and not _ends_line(data[uint64(at)]):
        at += 1
    return at


@kernel
def gather(
    data: Bytes, quote: int, ends: NDArray[np.int32], column: int, rows: NDArray[np.int64]
) -> tuple[NDArray[np.int32], Bytes]:
    """The texts of some cells in a column without their quotes, as Arrow's offsets and bytes."""
    flat, width = ends.ravel(), ends.shape[1]
    size = 0
    for row in rows:
        cell = row * width + column
        size += flat[cell] - (flat[cell - 1] if cell else 0)
    offsets, texts, size = np.zeros(len(rows) + 1, np.int32), np.empty(size, np.uint8), 0
    for index, row in enumerate(rows):
        cell = row * width + column
        at, end = np.int64(flat[cell - 1] + 1 if cell else 0), flat[cell]
        while at < end and _ends_line(data[uint64(at)]):
            at += 1
        first = at
        while first < end and data[uint64(first)] == _SPACE:
            first += 1
        quoted = first < end and data[uint64(first)] == quote
        at = first + 1 if quoted else at  # padding belongs to a cell, unless it lies outside the quotes
        while at < end:
            byte = data[uint64(at)]
            at += 1
            if quoted and byte == quote:
                quoted = data[uint64(at)] == quote
                if not quoted:
                    continue
                at += 1
            texts[uint64(size)] = byte
            size += 1
        offsets[index + 1] = size
    return offsets, texts[:size]


@kernel
def count_line_ends(data: Bytes) -> int:
    count = np.int32(len(data) > 0 and _ends_line(data[-1]))  # narrow, so that more bytes fit in a vector
    for at in range(len(data) - 1):
        count = np.int32(count + ((data[at] == _LINE_FEED) | ((data[at] == _RETURN) & (data[at + 1] != _LINE_FEED))))
    return int(count)
