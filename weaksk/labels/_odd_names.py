"""The one check for names that are probably no class, or no labeller, of their own."""

import re
import unicodedata
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from weaksk._utils import name_some
from weaksk.labels._scale import as_number, find_spans

_Findings = Iterator[tuple[str, str]]  # a name, and what is odd about it

# Dashes and question marks, a spreadsheet's errors, and words, also at a path's end.
_GAP = re.compile(
    r"[-\u2010-\u2015\u2212\u2500\u2e3a\u2e3b\u30fc_?\s]*|\.\.+|#\S+[!?]|\\n"
    r"|(.*[/>])?[\W_]*"
    r"(n\W?a[nt]?|none|null|nil|unk(nown)?|missing|blank|abstain|skip(ped)?|ignored?"
    r"|tbd|un(labell?ed|answered|defined|sure)|not?.(answer(ed)?|label(l?ed)?|sure)"
    r"|idk|(i.)?(don.?t|do.not).know|can(.?t|not).tell)(.?(answer|label|class))?[\W_]*"
)
# Punctuation that changes no meaning, unlike that of C#, A*, 5%, A-, -1 and 1.5.
_IDLE = re.compile(r"[\s_?!'\"()\[\]]|(?<=\D)[.,:;/-](?=\D)|[.,:;|]$")
_LINK = re.compile(r"\s*[|;,/&+\u3001]\s*| (?:and|or) ")
_LIST = re.compile(r"\w\s*[|;\u3001]\s*\w|[^\W\d],\w|^[\[{]+['\"]")
_CONFIDENCE = re.compile(r"(.*?[^\W\d])([ :=,(\[]+)(?:[01]?[.,]\d+|\d+ ?%)[)\]]?")
_USE_ORDER = "give candidate_matrix or vote_table the classes, low to high, as order="


def warn_of_odd_names(
    counts: Mapping[Any, int],
    remedy: str,
    *,
    role: str = "class",
    more: Iterable[tuple[str, str]] = (),
    stated: Collection[str] = (),
) -> None:
    """Warn of names that mark a gap, repeat another, or are made of others.

    ``counts`` has each name's number of uses, and ``more`` the caller's own findings.
    Names that the user has ``stated`` are beyond doubt.
    """
    uses = {str(name): int(count) for name, count in counts.items()}
    names = sorted(uses.keys() - stated, key=lambda name: (-uses[name], name))
    known = [*sorted(stated), *names]
    found = [*_gaps(names), *find_repeats(known), *more]
    if role == "class" and names:
        found += [*_ranges(known), *_compounds(known)]
    reasons = dict(reversed(found))
    odd = [
        f"{name[:80]!r} ({uses[name]} time{'s' * (uses[name] != 1)}) {reasons[name]}"
        for name in names
        if name in reasons
    ]
    if odd:
        warnings.warn(
            f"Each of these is read as a {role} of its own: "
            f"{name_some(odd, show=str)}. {remedy}",
            stacklevel=4,
        )


def _fold(name: str) -> str:
    """Return a name without its case, and in Unicode's plainest forms."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


def _gaps(names: list[str]) -> _Findings:
    is_signed = len(names) <= 2 or any(as_number(name) < -1 for name in names)
    for name in names:
        if _GAP.fullmatch(_fold(name)) or (as_number(name) == -1 and not is_signed):
            yield name, "usually marks a missing label"


def find_repeats(names: Iterable[str]) -> _Findings:
    """Find names that differ from an earlier one only in case or punctuation."""
    first: dict[str, str] = {}
    for name in names:
        key = _IDLE.sub("", _fold(name)) or name
        other = first.setdefault({"true": "1", "false": "0"}.get(key, key), name)
        if other != name:
            yield name, f"looks like {other!r} in another spelling"


def _ranges(names: list[str]) -> _Findings:
    """Find ranges beside their own ends or across a class, and words among numbers.

    Bins such as "1", "2", "3-5", ">5" are classes in their own right.
    """
    known, bins = {None, *names}, {name: (as_number(name),) * 2 for name in names}
    are_numbers = np.isfinite(list(bins.values())).mean() > 0.5
    for name in names:
        for span in find_spans(name):
            low, high = as_number(span.low or "-inf"), as_number(span.high or "inf")
            is_open = low < high and not (span.holds_low or span.holds_high)
            if {span.low, span.high} <= known and not is_open:
                yield name, f"looks like a range: {_USE_ORDER}"
            elif "" not in span[:2] and low < high:
                bins[name] = low, high
        if are_numbers and np.isnan(bins[name][0]) and not name.endswith("%"):
            yield name, f"is no number, unlike most. If it was a range, {_USE_ORDER}"
    lows, highs = np.reshape(list(bins.values()), (-1, 2)).T
    for name, (low, high) in bins.items():
        if low < high and np.sum((lows < high) & (highs > low)) > 1:  # One is itself.
            yield name, f"looks like a range: {_USE_ORDER}"


def _compounds(names: list[str]) -> _Findings:
    """Find names that hold other names: lists, exclusions, paths and scored names."""
    known = {_fold(name): name for name in names}
    for text, name in known.items():
        parts = set(_LINK.split(text.strip("()[]{}")))
        negated = re.fullmatch("(?:not |! ?|~)(.+)", text)
        parent = re.sub(r" ?(/|>|::|\\)[^/>:\\]+$", "", text)
        scored = _CONFIDENCE.fullmatch(text)
        if scored and (scored[1] in known or scored[2].strip()):
            yield name, "looks like a name with a confidence"
        elif negated and negated[1] in known and len(known) > 2:
            yield name, "looks like an exclusion"
        elif (
            _LIST.search(text)
            or any(len(p) > 1 and p <= known.keys() for p in (parts, set(text.split())))
            or (", " in text and not known.keys().isdisjoint(parts - {text}))
        ):
            yield name, "looks like several names in one"
        elif parent != text and parent in known:
            yield known[parent], f"looks like a parent of {name!r}, as read with path="
