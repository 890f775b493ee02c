"""The grammar of one cell in a column of weak labels."""

import re
from typing import Any, NamedTuple

from pandas.api.types import is_list_like

from weaksk.labels._names import check_names, clean_markers, clean_name
from weaksk.labels._parents import expand_parents, parents_in_paths, split_path
from weaksk.labels._records import chosen_names
from weaksk.labels._saved_lists import read_saved_list
from weaksk.labels._scale import BETWEEN, Scale


class Term(NamedTuple):
    """A class or group that a cell names, or rules out."""

    name: str
    excluded: bool
    is_typed: bool  # it comes from free text, not from a list


class CellReader:
    """Split cells into terms, by the options of ``candidate_matrix``."""

    def __init__(
        self,
        classes: Any,
        missing: Any,
        sep: Any = None,
        negation: Any = None,
        parents: Any = None,
        order: Any = None,
        path: Any = None,
    ):
        self.scale = scale = None if order is None else Scale(order)
        classes = scale.classes if scale and classes is None else classes
        if classes is not None and not is_list_like(classes):
            raise ValueError(f"classes must be a list of names, got {classes!r}.")
        ordered = sorted if isinstance(classes, set | frozenset) else list
        self.classes = None if classes is None else ordered(classes)
        self.listed = set(check_names(self.classes or [], "classes"))
        if scale and (path is not None or not self.listed.issuperset(scale.names)):
            raise ValueError(
                "order cannot go with path; classes must hold all of order."
            )
        self.markers = clean_markers(missing)
        # Equal values are one cell, so False may stand for every 0.
        self.markers |= {str(name == "1") for name in self.markers & {"0", "1"}}
        below = expand_parents(parents)
        self.stated = self.listed.union(below, *below.values())
        self.known = self.stated | self.markers  # Each of these is always one name.
        self.parents, self.path = parents, path
        self.paths = parents_in_paths(self.stated, path)
        self.spelling = {tuple(split_path(n, path)): n for n in self.stated if path}
        self.separators = _check_separators(sep)
        self.negation = _negation_pattern(negation, self.separators)
        for each in self.separators:
            if (path and each in path) or (scale and BETWEEN.fullmatch(each)):
                raise ValueError(
                    f"sep={each!r} would cut a {'path' if path else 'range'} in two. "
                    "sep stands between candidates: change it, or leave it out."
                )

    def read(self, cell: Any) -> list[Term]:
        """Return the terms of a cell; none for a missing label."""
        if is_list_like(cell):
            return self._terms(*chosen_names(cell))
        if self.scale and (grades := self.scale.read_interval(cell)):
            return self._terms(grades)
        text = clean_name(cell)
        if text is None or text in self.known or not isinstance(cell, str | bytes):
            return self._terms([cell])
        if (saved := read_saved_list(text)) is not None:
            if "'" in text or '"' in text:
                return self._terms(*chosen_names(saved))
            return self._terms([part for item in saved for part in self._split(item)])
        raw = cell.decode() if isinstance(cell, bytes) else cell
        return self._terms(self._split(raw), is_typed=True)

    def _split(self, text: str) -> list[str]:
        if not self.separators:
            return [text]
        # The padding lets ", " match a comma that ends the text.
        return re.split("|".join(map(re.escape, self.separators)), f" {text} ")

    def _terms(
        self, parts: Any, is_rejected: bool = False, is_typed: bool = False
    ) -> list[Term]:
        terms = []
        for part in parts:
            name = clean_name(part)
            if name is None or name in self.markers:
                continue
            is_text = isinstance(part, str | bytes) and name not in self.known
            prefix = self.negation.match(name) if self.negation and is_text else None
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
            is_excluded = bool(prefix) != is_rejected
            terms += [Term(each, is_excluded, is_typed) for each in names]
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
