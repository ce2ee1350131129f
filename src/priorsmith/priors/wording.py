"""Numbers as a prior's description shows them."""

import math


def number_text(value: float, width: float = math.inf) -> str:
    """Three digits, or as many more as it takes to place the value within `width`."""
    if not math.isfinite(value) or value == 0:
        return f"{value:g}"
    finer = math.ceil(math.log10(abs(value) / width)) if 0 < width < abs(value) else 0
    return f"{float(f'{value:.{min(3 + finer, 12)}g}'):.12g}"


def span_text(low: float, high: float) -> str:
    return f"{number_text(low, high - low)} to {number_text(high, high - low)}"
