"""A cell for each integer that is too long for a float, so that neighbours stay apart.

Past 2**53 there are up to 2,048 integers to a float, so their order and their identity cannot both be
kept whole. The cell has the integer's leading 31 bits, and in place of the rest its remainder by a prime.
It is within a billionth of the integer, and two integers share one only if they are that close and also
differ by a multiple of the prime. Timestamps in whole microseconds keep their exact order.
"""

import math

from stream_fs.messages.cells import EXACT_INTEGERS

_FLOAT_BITS = 53
#: So many of a float's last bits are given to the remainder, and to a flag that there is one.
_SPENT_BITS = 22
#: Below 2**21. Its multiples keep over 4,096 away from round numbers in binary and decimal, so keys that
#: are made of a time or a shard and then a counter do not meet.
_PRIME = 2_092_229
#: Until then, in 2043, a microsecond of nanoseconds spans over two floats. Later a millisecond does.
_MICROSECONDS_FIT = 2**61


def integer_cell(integer: int) -> float:
    """For one of up to 64 bits."""
    size = abs(integer)
    if size <= EXACT_INTEGERS:
        return float(integer)
    lost = size.bit_length() - _FLOAT_BITS
    if size % (1_000 if size < _MICROSECONDS_FIT else 1_000_000):
        bits = size >> (lost + _SPENT_BITS) << _SPENT_BITS | size % _PRIME << 1 | 1
    else:
        bits = size >> lost & ~1
    return math.copysign(bits << lost, integer)


def step_between(cell: float) -> float:
    """How far this cell lies, as a rule, from that of the next integer."""
    return 1.0 if abs(cell) <= EXACT_INTEGERS else 2 * math.ulp(cell)
