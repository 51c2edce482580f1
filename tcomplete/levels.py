"""The nominal range of some samples, on which noise levels and scores are based."""

from numpy.typing import NDArray


def nominal_range(known: NDArray) -> tuple[float, float]:
    """Black and white for these samples.

    Unsigned integers span the fewest of 8, 10, 12, 14 or 16 bits that hold them. Floats span 0 to 1 if they lie there
    and reach 0.1. Anything else spans its own extremes.
    """
    low, high = float(known.min()), float(known.max())
    if known.dtype.kind == "u" and high < 2**16:
        return 0.0, next(2.0**bits - 1 for bits in (8, 10, 12, 14, 16) if high < 2**bits)
    if known.dtype.kind == "b" or (known.dtype.kind == "f" and low >= 0 and 0.1 <= high <= 1):
        return 0.0, 1.0
    return (low, high) if high > low else (low, low + (abs(low) or 1.0))
