"""Numbers and users' names as text."""

import re
from collections.abc import Iterable
from hashlib import sha256
from math import exp, floor, isfinite, log10
from statistics import median

LONGEST_REASON = 300
_LONGEST_STEM = 80


def plain(text: str) -> str:
    """On one line, with no control characters."""
    return "".join(c if c.isprintable() else " " for c in text)


def shorten(text: str, most: int) -> str:
    """Names that are alike tend to differ at an end, so the middle goes."""
    text = plain(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def numbered(kind: str, name: str, title: str | None) -> str:
    """A name such as 2 or S1 is shown as the number. A word only names the file."""
    if not title:
        return f"{kind} {name}"
    return f"{kind} {name}. {title}" if re.match(r"[A-Za-z]?\d|[A-Z]+$", name) else title


def file_stem(name: str) -> str:
    """Safe on any file system, and distinct for distinct names even where case is ignored."""
    safe = re.sub(r"[^a-z0-9_.-]+", "-", name.lower())[:_LONGEST_STEM]
    return name if safe == name else f"{safe}-{sha256(name.encode()).hexdigest()[:8]}"


def decimals(values: Iterable[float]) -> int:
    """Enough to give the typical one of these three significant figures."""
    sizes = [abs(value) for value in values if value and isfinite(value)]
    return max(0, 2 - floor(log10(median(sizes)))) if sizes else 2


def number(value: float | None, digits: int | None = None) -> str:
    """Blank if there is none."""
    if value is None or value != value:
        return ""
    digits = decimals([value]) if digits is None else digits
    return f"{value:.2e}" if abs(value) >= 1e9 or digits > 8 else f"{value:z.{digits}f}"


def with_mcse(value: float, mcse: float, digits: int) -> str:
    shown = number(value, digits)
    return f"{shown} ({mcse_text(mcse, digits)})" if shown and isfinite(mcse) else shown


def mcse_text(mcse: float, digits: int) -> str:
    # An SE rounded to zero would claim that the figure is exact.
    first_figure = -floor(log10(mcse)) if mcse else 0
    return number(mcse, max(digits, min(first_figure, digits + 2)))


def ratio(logarithm: float) -> float:
    return exp(min(logarithm, 700))
