"""Parent categories, which stand for several classes."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pandas.api.types import is_list_like

from weaksk.labels._names import clean_name


def expand_groups(groups: Any) -> dict[str, set[str]]:
    """Map each group, at any depth, to the classes under it.

    >>> groups = expand_groups({"animal": ["bird", "cat"], "bird": ["owl"]})
    >>> sorted(groups["animal"])
    ['cat', 'owl']
    """
    if groups is None:
        return {}
    if not isinstance(groups, Mapping):
        raise ValueError(
            "groups must map each parent category to its members, as in "
            f"{{'bird': ['wren', 'owl']}}, got {groups!r}."
        )
    children: dict[str, set[str]] = {}
    _collect(groups, children)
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
        raise ValueError("groups holds a missing or blank name. Remove it.")
    return {leaf}
