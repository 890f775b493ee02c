"""The grammar of one cell in a column of weak labels."""

import re
from typing import Any, NamedTuple

from pandas.api.types import is_list_like

from weaksk.labels._names import clean_name
from weaksk.labels._parents import split_path
from weaksk.labels._saved_lists import chosen_names, read_saved_list
from weaksk.labels._scale import Scale
from weaksk.labels._spans import BETWEEN


class Term(NamedTuple):
    """A class or group that a cell names, or rules out."""

    name: str
    excluded: bool
    maybe_several: bool  # it comes from free text, not from a list


class CellReader:
    """Split cells into terms. Text in ``known`` is always taken as one name."""

    def __init__(
        self,
        sep: Any,
        negation: Any,
        known: set[str],
        markers: set[str],
        scale: Scale | None,
        path: Any,
    ):
        self.separators = _check_separators(sep)
        self.negation = _negation_pattern(negation, self.separators)
        self.known = known | markers
        self.markers, self.scale, self.path = markers, scale, path
        self.spelling = {tuple(split_path(name, path)): name for name in known if path}
        for each in self.separators:
            if (path and each in path) or (scale and BETWEEN.fullmatch(each)):
                raise ValueError(
                    f"sep={each!r} would cut a {'path' if path else 'range'} in two. "
                    "sep stands between candidates: change it, or leave it out."
                )

    def read(self, cell: Any) -> list[Term]:
        """Return the terms of a cell; none for a missing label."""
        if is_list_like(cell):
            return self._terms(chosen_names(cell), maybe_several=False)
        if self.scale and (grades := self.scale.read_interval(cell)):
            return self._terms(grades, maybe_several=False)
        text = clean_name(cell)
        if text is None or text in self.known or not isinstance(cell, str | bytes):
            return self._terms([cell], maybe_several=False)
        if (items := read_saved_list(text)) is not None:
            quoted = "'" in text or '"' in text
            parts = items if quoted else [p for i in items for p in self._split(i)]
            return self._terms(parts, maybe_several=False)
        raw = cell.decode() if isinstance(cell, bytes) else cell
        return self._terms(self._split(raw), maybe_several=True)

    def _split(self, text: str) -> list[str]:
        if not self.separators:
            return [text]
        # The padding lets ", " match a comma that ends the text.
        return re.split("|".join(map(re.escape, self.separators)), f" {text} ")

    def _terms(self, parts: Any, maybe_several: bool) -> list[Term]:
        terms = []
        for part in parts:
            name = clean_name(part)
            if name is None or name in self.markers:
                continue
            prefix = None
            if (
                self.negation
                and name not in self.known
                and isinstance(part, str | bytes)
            ):
                prefix = self.negation.match(name)
            if prefix:
                name = clean_name(name[prefix.end() :])
                if name is None or name in self.markers:
                    raise ValueError(
                        f"{part!r} does not say what is excluded. Add the name."
                    )
            names = [name]
            if self.path:
                names = [self._whole_path(name, part)]
            elif self.scale and name not in self.known:
                names = self.scale.read(name)
            terms += [Term(each, prefix is not None, maybe_several) for each in names]
        named = [term.name for term in terms if not term.excluded]
        if self.scale and len(named) > len(set(named)) >= len(self.scale.names):
            raise ValueError(
                f"{parts!r} overlap, and together allow every class. Write two bounds "
                "as one range, as in '2-4'."
            )
        return terms

    def _whole_path(self, name: str, raw: Any) -> str:
        """Return a path in one spelling, less any missing levels at its end."""
        if isinstance(raw, str) and self.path in raw and self.path not in f" {name} ":
            raise ValueError(
                f"The path {raw!r} is also the number {name}. Use another separator."
            )
        parts = split_path(name, self.path)
        while len(parts) > 1 and parts[-1] in self.markers:
            parts.pop()
        if tuple(parts) in self.spelling:
            return self.spelling[tuple(parts)]
        if self.negation and any(map(self.negation.match, parts)):
            raise ValueError(f"{raw!r} has a negation inside a path. Put it in front.")
        return self.path.join(parts)


def _check_separators(sep: Any) -> list[str]:
    """Return the separators, longest first so that '||' wins over '|'."""
    if sep is None:
        return []
    separators = list(sep) if is_list_like(sep) else [sep]
    if not all(isinstance(each, str) and each for each in separators):
        raise ValueError(
            f"sep must be non-empty text such as '|', or a list of such, got {sep!r}."
        )
    return sorted(separators, key=len, reverse=True)


def _negation_pattern(negation: Any, separators: list[str]) -> re.Pattern[str] | None:
    if negation is None:
        return None
    prefix = clean_name(negation) if isinstance(negation, str) else None
    if prefix is None:
        raise ValueError(f"negation must be text such as 'not ', got {negation!r}.")
    if any(separator in negation for separator in separators):
        raise ValueError(
            f"negation={negation!r} contains the separator, so an exclusion would be "
            "cut in two. Change one of them."
        )
    # "not " and "not" must leave "nothofagus" alone.
    is_word = negation[-1].isspace() or (prefix[-1].isascii() and prefix[-1].isalpha())
    return re.compile(re.escape(prefix) + ("(?: |$)" if is_word else ""), re.IGNORECASE)
