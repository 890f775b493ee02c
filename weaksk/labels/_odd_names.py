"""The one check for names that are probably no class, or no labeller, of their own."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np

from weaksk.labels._spans import as_number, find_spans

_MISSING = re.compile(
    r"|nan?|nat|<na>|#?n/a|none|null|nil|unknown|missing|unlabell?ed|skip(ped)?|tbd"
    r"|\?+|-+|#(ref|value|div/0|name|num|null|spill|calc)[!?]"
)
_TOKEN = re.compile(r"\w+(?:[.']\w+)*|\S")
_LINKS = {"and", "or", "either", "nor", "neither"}
_NEGATIONS = {"not", "!", "~"}
# Punctuation that changes a meaning: C#, A*, 5%, A-, -1, 1.5.
_TELLING = re.compile(r"[#*%]|^-|-$|(?<=\d)[\W_](?=\d)|^\.(?=\d)")
# What a spreadsheet makes of "2-4".
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
DATE = re.compile(
    rf"(?i)\d\d?[-. ]+{_MONTH}(?:-\d+)?|{_MONTH}-\d\d?"
    r"|(?:\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4})(?:[ T]00:00:00)?"
)
_CONFIDENCE = re.compile(r"(.*?[^\W\d])([ :=,(\[]+)(?:[01]?[.,]\d+|\d+ ?%)[)\]]?")
_USE_ORDER = "give candidate_matrix or vote_table the classes, low to high, as order="
_LONGEST = 40  # Words. Longer text is prose, and the search for names in it is cubic.
_MOST_SHOWN = 8  # Names in one warning: about what fits on a screen.


def warn_of_odd_names(
    counts: Mapping[Any, int],
    remedy: str,
    *,
    role: str = "class",
    more: Mapping[Any, str] | None = None,
    stated: Collection[str] = (),
    on_paths: Collection[str] = (),
) -> None:
    """Warn of names that mark a gap, repeat another, or are made of others.

    ``counts`` has each name's number of uses, and ``more`` the caller's own findings.
    Names that the user has ``stated`` are beyond doubt. ``on_paths`` are the inner
    nodes of a taxonomy, of which other names are rightly made.
    """
    uses = {str(name): int(count) for name, count in counts.items()}
    names = sorted(uses, key=lambda name: (name not in stated, -uses[name]))
    reasons: dict[str, str] = {}
    given = [(str(name), reason) for name, reason in (more or {}).items()]
    checks = [_gaps(names), _repeats(names)]
    if role == "class" and not on_paths:
        checks += [_ranges(names), _confidences(names)]
        given += _paths(names)
    checks.append(_lists([name for name in names if name not in on_paths]))
    for name, reason in chain(*checks, given):
        if name not in stated:
            reasons.setdefault(name, reason)
    if not reasons:
        return
    shown = [
        f"{name[:80]!r} ({uses[name]} time{'s' * (uses[name] != 1)}) {reason}"
        for name, reason in list(reasons.items())[:_MOST_SHOWN]
    ]
    if len(reasons) > len(shown):
        shown.append(f"so with {len(reasons) - len(shown)} more")
    warnings.warn(
        f"Each of these is read as a {role} of its own: {'; '.join(shown)}. {remedy}",
        stacklevel=4,
    )


def fold(name: str) -> str:
    """Return a name without its case, and in Unicode's plainest forms."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


def marks_gap(name: str) -> bool:
    """Whether a name is one of the usual marks of a missing label."""
    return bool(_MISSING.fullmatch(fold(name)))


def _gaps(names: list[str]) -> Iterator[tuple[str, str]]:
    for name in names:
        if marks_gap(name) or (name in ("-1", "-1.0") and len(names) > 2):
            yield name, "usually marks a missing label"


def range_hint(unknown: Iterable[str], classes: Iterable[str]) -> str:
    """Return a sentence for an error, if an unknown name is a range of the classes."""
    names = list(islice(unknown, _MOST_SHOWN))
    odd = dict(_ranges([*names, *classes]))
    return next((f" {name!r} {odd[name]}." for name in names if name in odd), "")


def _ranges(names: list[str]) -> Iterator[tuple[str, str]]:
    """Find ranges beside their own ends, or that overlap another class.

    Bins such as "1", "2", "3-5", ">5" are classes in their own right.
    """
    known = set(names)
    numbers = np.array([as_number(name) for name in names])
    bins = {}
    for name in names:
        if DATE.fullmatch(name) and np.isfinite(numbers).any():
            yield name, f"may be a range that a spreadsheet made a date: {_USE_ORDER}"
        for span in find_spans(name):
            low, high = as_number(span.low or "-inf"), as_number(span.high or "inf")
            ends = {end for end in span[:2] if end is not None}
            if ends <= known and (span.holds_low or span.holds_high or not low < high):
                yield name, f"looks like a range: {_USE_ORDER}"
            elif all(ends) and low < high:
                bins[name] = low, high
    lows, highs = np.reshape(list(bins.values()), (-1, 2)).T
    lows, highs = np.r_[lows, numbers], np.r_[highs, numbers]
    for name, (low, high) in bins.items():
        if np.sum((lows < high) & (highs > low)) > 1:  # It overlaps itself.
            yield name, f"looks like a range: {_USE_ORDER}"


def _confidences(names: list[str]) -> Iterator[tuple[str, str]]:
    known = set(names)
    for name in names:
        match = _CONFIDENCE.fullmatch(name)
        if match and (match[1] in known or match[2].strip()):
            yield name, "looks like a name with a confidence"


def _paths(names: list[str]) -> Iterator[tuple[str, str]]:
    known = set(names)
    for name in names:
        for mark in re.finditer(r" ?(?:/|>|::|\\)", name):
            if (parent := name[: mark.start()]) in known:
                yield parent, f"looks like a parent of {name!r}, as read with path="


def _repeats(names: list[str]) -> Iterator[tuple[str, str]]:
    first: dict[str, str] = {}
    for name in names:
        text = fold(name)
        telling = {mark.start() for mark in _TELLING.finditer(text)}
        kept = (
            letter
            for at, letter in enumerate(text)
            if at in telling or unicodedata.category(letter)[0] not in "PZC"
        )
        other = first.setdefault("".join(kept) or text, name)
        if other != name:
            yield name, f"differs from {other!r} only in case or punctuation"


def _lists(names: list[str]) -> Iterator[tuple[str, str]]:
    tokens = {name: tuple(_TOKEN.findall(fold(name))) for name in names}
    known = {each for each in tokens.values() if any(map(str.isalnum, "".join(each)))}
    places = defaultdict(set)
    for name in names:
        for place, part in enumerate(parts := fold(name).split(",")):
            places[part.strip()].add(place if len(parts) > 1 else None)
    for name in names:
        text, (n_found, rest) = fold(name), _take_names(tokens[name], known)
        words = {each for each in rest if each[0].isalnum()} - _LINKS - _NEGATIONS
        # "Lyon, France" is one name, unless its parts stand alone or change places.
        is_list = re.search(r"\w.*(?:[|;\u3001]|,(?!\s|\d{3}\b))|[|;].*\w", text) or (
            "," in text.strip(",")
            and any(len(places[p.strip()]) > 1 for p in text.split(","))
        )
        if n_found and not words and _NEGATIONS & set(rest) and len(names) > 2:
            yield name, "looks like an exclusion"
        elif is_list or (n_found > 1 and not words):
            yield name, "looks like several names in one"


def _take_names(
    tokens: tuple[str, ...], known: set[tuple[str, ...]]
) -> tuple[int, list[str]]:
    """Count the other names within a name, the longest first; return what is left."""
    found, rest, start = set(), [], 0
    while start < len(tokens) <= _LONGEST:
        parts = (tokens[start:stop] for stop in range(len(tokens), start, -1))
        part = next((p for p in parts if p in known and p != tokens), None)
        if part is None:
            rest.append(tokens[start])
        else:
            found.add(part)
        start += len(part or "1")
    return len(found), rest
