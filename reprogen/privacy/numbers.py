"""Round numbers so that they no longer identify a record."""

import math
from collections.abc import Container


def two_digits(number: float, direction: int = 0) -> float:
    """Round to two significant digits: up for a positive direction, down for a negative one."""
    if not number or not math.isfinite(number):
        return number
    places = 1 - math.floor(math.log10(abs(number)))
    rounded = round(number, places)
    if (number - rounded) * direction > 0:
        rounded = round(rounded + direction * 10**-places, places)
    return rounded


def significant_digits(number: float) -> int:
    """Count a number's significant digits."""
    return len(f"{abs(number):.14e}".partition("e")[0].replace(".", "").rstrip("0"))


def is_round(number: float) -> bool:
    """Tell whether people would choose this number: it has two digits, or lies at a power of two."""
    is_binary = number > 100 and any(math.log2(near).is_integer() for near in (number - 1, number))
    return significant_digits(number) <= 2 or is_binary


def is_near(number: int, sizes: Container[float]) -> bool:
    """Tell whether a number is within 16 of one of the sizes."""
    return any(number + step in sizes for step in range(-16, 17))
