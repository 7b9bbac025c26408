"""Lines of delimited numbers into a matrix, in one pass over their bytes.

Only plain numbers are converted, each to the nearest double. Every other cell is handed back as text.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numba
import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from phenomine_algorithms.arrays import Array, Floats, Ints
from phenomine_algorithms.kernels import kernel, part

_F = TypeVar("_F")
_U: Any = np.uint64
_I: Any = np.int64
_REACH = 200  # powers of ten beyond this are left to the caller
_TILE = 32  # lines that are converted before they are written, so that each write fills whole cache lines
_NEWLINE, _RETURN, _QUOTE, _PLUS, _MINUS, _ZERO, _LOWER_E = b'\n\r"+-0e'
# Fast maths may turn a division into a product, which rounds twice.
_exact_part: Callable[[_F], _F] = numba.njit(nogil=True, fastmath=False, forceinline=True, error_model="numpy")


def _power_of_ten(exponent: int) -> tuple[int, float]:
    """Its leading 64 bits, rounded down, and what one unit of their product's upper half is worth."""
    scaled = (10 ** max(exponent, 0) << 1024) // 10 ** max(-exponent, 0)
    surplus = scaled.bit_length() - 64
    return scaled >> surplus, 2.0 ** (surplus - 1024 + 64)


_POWERS = [_power_of_ten(exponent) for exponent in range(-_REACH, _REACH + 1)]
_LEADING = np.array([bits for bits, _ in _POWERS], dtype=np.uint64)
_UNITS = np.array([unit for _, unit in _POWERS])
_HALVES = np.array([0.5**shift for shift in range(64)])
_SIGNED_TENS = np.array([float(sign * 10**exponent) for exponent in range(23) for sign in (1, -1)])


@dataclass(frozen=True)
class Scanned:
    """Cells of text are each followed by a newline."""

    texts: bytes  # the cells outside the columns of values, line by line, of the lines that are not ragged
    others: bytes  # the cells in columns of values that are neither empty nor plain numbers
    other_places: Ints  # for each of them, line * the number of columns of values + its place among those
    ragged: Ints  # the lines that have another number of cells


def scan_numbers(
    lines: bytes, delimiter: str, decimal_mark: str, slots: Ints, values: Floats, first: int, count: int
) -> Scanned:
    """Write `count` lines, which all end in a newline, to the columns of `values` from `first` on.

    `slots` has the row of `values` for each cell of a line, or -1 for text. Without a decimal mark, only whole numbers
    are plain.
    """
    if not lines.endswith(b"\n") or first + count > values.shape[1] or slots.max() >= len(values):
        raise ValueError("the lines do not fit the matrix")
    # Mostly left untouched, so they take up no memory.
    texts, others = np.empty(len(lines), np.uint8), np.empty(len(lines), np.uint8)
    places, ragged = np.empty(len(lines) // 2 + 1, np.int32), np.zeros(count, np.bool_)
    marks = ord(delimiter), ord(decimal_mark) if decimal_mark else -1
    sizes = _scan(np.frombuffer(lines, np.uint8), *marks, slots, values, first, texts, others, places, ragged)
    return Scanned(
        texts[: sizes[0]].tobytes(),
        others[: sizes[1]].tobytes(),
        places[: sizes[2]].astype(int),
        np.flatnonzero(ragged),
    )


@_exact_part
def _quotient(digits: Any, exponent: int, negative: bool) -> float:
    """Correctly rounded where the digits and the power of ten are both exact doubles (Clinger 1990)."""
    return _I(digits) / _SIGNED_TENS[_U(2 * -exponent + negative)]


@_exact_part
def _nearest(digits: Any, exponent: int) -> float:
    """The double nearest to digits × 10^exponent, or NaN if that is too close to call.

    This is the first stage of Lemire's method (2021).
    """
    if digits < _U(2**53) and -22 <= exponent <= 0:
        return _quotient(digits, exponent, False)
    if digits == 0 or abs(exponent) > _REACH:
        return 0.0 if digits == 0 else np.nan
    shift = leading_zeros(digits)
    a, b = digits << shift, _LEADING[exponent + _REACH]
    half, low = _U(32), _U(2**32 - 1)
    upper = (a >> half) * (b >> half) + (((a >> half) * (b & low)) >> half) + (((a & low) * (b >> half)) >> half)
    # The true product lies less than 4 above `upper`.
    if float(upper) != float(upper + _U(4)):
        return np.nan
    return float(upper) * _HALVES[shift] * _UNITS[exponent + _REACH]


@_exact_part
def _read_digits(lines: Array, at: Any, number: Any) -> tuple[Any, Any]:
    """Where the digits from `at` on end, and `number` with them appended."""
    while _U(lines[at]) - _U(_ZERO) < _U(10):
        number = number * _U(10) + (_U(lines[at]) - _U(_ZERO))
        at += _U(1)
    return at, number


@part
def _copy_cell(lines: Array, at: Any, delimiter: int, target: Array, size: int) -> tuple[Any, int]:
    """Append the cell that begins at `at`. Gives the place of the byte that ends it, and the target's new size."""
    one = _U(1)
    if lines[at] == _QUOTE:
        end, filled = at + one, size
        while lines[end] != _NEWLINE and (lines[end] != _QUOTE or lines[end + one] == _QUOTE):
            target[filled] = lines[end]
            end, filled = end + _U(1 + (lines[end] == _QUOTE)), filled + 1
        # A quote that does not close where a cell ends is only a character.
        if lines[end] == _QUOTE and lines[end + one] in (np.uint8(delimiter), np.uint8(_NEWLINE), np.uint8(_RETURN)):
            at, size = end + one, filled
    while lines[at] != delimiter and lines[at] != _NEWLINE:
        target[size] = lines[at]
        at, size = at + one, size + (lines[at] != _RETURN)
    target[size] = _NEWLINE
    return at, size + 1


@kernel(
    "UniTuple(i8, 3)(Array(u1, 1, 'C', readonly=True), i8, i8, i8[::1], f8[:, ::1], i8, u1[::1], u1[::1], i4[::1], "
    "b1[::1])"
)
def _scan(
    lines: Array,
    delimiter: int,
    mark: int,
    slots: Ints,
    values: Floats,
    first: int,
    texts: Array,
    others: Array,
    places: Ints,
    ragged: Array,
) -> tuple[int, int, int]:
    # Places are unsigned, which spares every look-up the test for a negative index.
    one, at, width = _U(1), _U(0), _U(len(slots))
    tile = np.zeros((min(_TILE, len(ragged)), len(values) + 1))  # the spare column keeps rows off one cache set
    text_size = other_size = other_count = 0
    for line in range(len(ragged)):
        if at >= len(lines):
            ragged[line:] = True
            break
        sizes, row, cell = (text_size, other_size, other_count), tile[line % _TILE], _U(0)
        while True:
            slot = slots[cell] if cell < width else -1
            if slot < 0:
                at, text_size = _copy_cell(lines, at, delimiter, texts, text_size)
            else:
                start, negative = at, lines[at] == _MINUS
                at += _U(negative)
                end, digits = _read_digits(lines, at, _U(0))
                at, count, exponent = end, _I(end - at), 0
                if lines[at] == mark:
                    end, digits = _read_digits(lines, at + one, digits)
                    at, exponent = end, -_I(end - at - one)
                    count -= exponent
                if lines[at] == delimiter and 0 < count < 16 and cell + one < width:  # nearly every cell
                    row[_U(slot)] = _quotient(digits, exponent, negative)
                    at, cell = at + one, cell + one
                    continue
                if count > 19:  # more would overflow, but zeros in front do not count
                    begin = start + _U(negative)
                    while count > 19 and (lines[begin] == _ZERO or lines[begin] == mark):
                        count, begin = count - (lines[begin] == _ZERO), begin + one
                if lines[at] != delimiter:
                    if lines[at] | 32 == _LOWER_E:
                        sign = -1 if lines[at + one] == _MINUS else 1
                        begin = at + _U(1 + (sign < 0 or lines[at + one] == _PLUS))
                        at, power = _read_digits(lines, begin, _U(0))
                        exponent, count = exponent + sign * _I(power), count if 0 < _I(at - begin) < 5 else 0
                    if lines[at] == _RETURN:
                        at += one
                    if lines[at] != delimiter and lines[at] != _NEWLINE:
                        count, at = 0, at + one
                number = _nearest(digits, exponent) if 0 < count <= 19 else np.nan
                row[_U(slot)] = -number if negative else number
                if np.isnan(number) and at > start:
                    at, other_size = _copy_cell(lines, start, delimiter, others, other_size)
                    places[other_count] = line * len(values) + slot
                    other_count += 1
            at, cell = at + one, cell + one
            if lines[at - one] == _NEWLINE:
                break
        if cell != width:
            ragged[line] = True
            text_size, other_size, other_count = sizes
        if line % _TILE == _TILE - 1 or line == len(ragged) - 1:
            corner = first + line - line % _TILE
            for slot in range(len(values)):
                for place in range(line % _TILE + 1):
                    values[_U(slot), _U(corner + place)] = tile[_U(place), _U(slot)]
    return text_size, other_size, other_count
