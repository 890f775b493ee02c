"""Parent categories, which stand for several classes."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pandas.api.types import is_list_like

from weaksk._utils import name_some
from weaksk.labels._names import clean_name


def split_path(name: str, path: str) -> list[str]:
    """Return the parts of a path in a taxonomy, from the top."""
    # The padding lets " > " match at either end.
    parts = [clean_name(part) or "" for part in f" {name} ".split(path)]
    if not all(parts):
        raise ValueError(
            f"The path {name!r} has an empty part. Fill it, or remove the {path!r}."
        )
    return parts


def parents_in_paths(names: Iterable[str], path: Any) -> dict[str, set[str]]:
    """Map each path that others continue to its children.

    >>> parents_in_paths(["animal/bird/owl"], "/")
    {'animal/bird': {'animal/bird/owl'}, 'animal': {'animal/bird'}}
    """
    if path is None:
        return {}
    if not isinstance(path, str) or not path.strip():
        raise ValueError(f"path must be a separator such as '/', got {path!r}.")
    children: dict[str, set[str]] = {}
    for name in names:
        parts = split_path(name, path)
        for depth in range(len(parts) - 1, 0, -1):
            children.setdefault(parent := path.join(parts[:depth]), set()).add(name)
            name = parent
    return children


def expand_parents(*trees: Any) -> dict[str, set[str]]:
    """Map each parent, at any depth of any of the trees, to the classes under it.

    A parent comes after those that it holds.

    >>> leaves = expand_parents({"animal": ["bird", "cat"], "bird": ["owl"]})
    >>> sorted(leaves["animal"])
    ['cat', 'owl']
    """
    children: dict[str, set[str]] = {}
    for tree in trees:
        if not isinstance(tree, Mapping | None):
            raise ValueError(
                "parents must map each parent category to its members, as "
                f"in {{'bird': ['wren', 'owl']}}, got {tree!r}."
            )
        _collect(tree or {}, children)
    try:
        bottom_up = list(TopologicalSorter(children).static_order())
    except CycleError as error:
        raise ValueError(
            f"A group contains itself: {' in '.join(map(repr, error.args[1]))}. "
            "Remove the cycle, or give the group and the class different names."
        ) from None
    leaves: dict[str, set[str]] = {}
    for name in filter(children.__contains__, bottom_up):
        if not children[name]:
            raise ValueError(f"The group {name!r} is empty. List its members.")
        leaves[name] = set().union(*(leaves.get(c, {c}) for c in children[name]))
    return leaves


def check_roles(
    below: dict[str, set[str]], classes: set[str] | None, markers: set[str]
) -> None:
    """Refuse parameters that give one name two meanings, or none."""
    members, listed = set().union(*below.values()), classes or set()
    if both := listed & below.keys():
        raise ValueError(
            f"{name_some(sorted(both))} is both a class and a group. Remove it from "
            "classes, or rename the group."
        )
    if both := markers & (listed | members | below.keys()):
        raise ValueError(
            f"{name_some(sorted(both))} is both unlabeled and a class or group. "
            "Remove it from one of them."
        )
    if classes is not None and (outside := members - classes):
        raise ValueError(
            f"parents has members that are not in classes: {name_some(sorted(outside))}"
            ". Add them to classes, or remove them from parents."
        )


def _collect(members: Any, children: dict[str, set[str]]) -> set[str]:
    """Return the names at the top of ``members``, and record the groups below."""
    if isinstance(members, Mapping):
        for group, below in members.items():
            (name,) = _collect(group, children)
            children.setdefault(name, set()).update(_collect(below, children))
        members = list(members)
    if is_list_like(members):
        return set().union(*(_collect(member, children) for member in members))
    leaf = clean_name(members)
    if leaf is None:
        raise ValueError("parents holds a missing or blank name. Remove it.")
    return {leaf}
