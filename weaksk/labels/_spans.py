"""The ways in which people write a range, before its ends are looked up."""

import re
from collections.abc import Iterator
from typing import NamedTuple

INTERVAL = re.compile(r"([\[(]) ?([^,'\"]+?) ?, ?([^,'\"]+?) ?([\])])")
BETWEEN = re.compile(
    r" ?(?:[-\u2010-\u2015\u2212~\u2026]|\.\.\.?) ?| (?:to|through) ", re.IGNORECASE
)
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+|inf)")
# The pattern, whether it gives the lower end, and whether that end is included.
_BOUNDS = [
    (r"(?:>=|=>|[\u2265\u2267\u2a7e]|at least ) ?(.+)", True, True),
    (r"(?:<=|=<|[\u2264\u2266\u2a7d]|at most |up to ) ?(.+)", False, True),
    (r"(?:>|(?:more|greater|higher) than |over |above ) ?(.+)", True, False),
    (r"(?:<|(?:less|fewer|lower) than |under |below ) ?(.+)", False, False),
    (r"(.+) (?:or|and) (?:more|greater|higher|over|above|up)", True, True),
    (r"(.+) (?:or|and) (?:less|fewer|lower|under|below)", False, True),
    (r"(.+?)(?-i:(?<![A-Z ])) ?\+", True, True),  # "B+" is a grade of its own.
]


class Span(NamedTuple):
    """The two ends of a range; None where it has no end."""

    low: str | None
    high: str | None
    holds_low: bool = True
    holds_high: bool = True


def find_spans(text: str) -> Iterator[Span]:
    """Yield every reading of a text as a range; a name may itself hold hyphens.

    >>> [span[:2] for span in find_spans("-2-1")], [s[:2] for s in find_spans("3+")]
    ([('-2', '1')], [('3', None)])
    """
    if match := INTERVAL.fullmatch(text):
        yield Span(match[2], match[3], match[1] == "[", match[4] == "]")
    if match := re.fullmatch("between (.+) and (.+)", text, re.IGNORECASE):
        yield Span(match[1], match[2])
    for pattern, is_low, holds in _BOUNDS:
        if match := re.fullmatch(pattern, text, re.IGNORECASE):
            low, high = (match[1], None) if is_low else (None, match[1])
            yield Span(low, high, holds, holds)
    text = re.sub("(?i)^from ", "", text)
    for match in BETWEEN.finditer(text, 1):
        yield Span(text[: match.start()], text[match.end() :])


def as_number(text: str) -> float:
    """Return the number that a text spells, or NaN."""
    text = re.sub(r"^[\u2212\u2013]", "-", text)
    return float(text if _NUMBER.fullmatch(text) else "nan")
