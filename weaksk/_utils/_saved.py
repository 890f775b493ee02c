"""What a pickle records: public import paths, and the number of its format."""

from functools import singledispatch
from typing import Any

FORMAT = 4


@singledispatch
def upgrade_1(saved: object) -> None:
    """Bring an object from format 1 to 2, in place; ``_compat`` registers how."""


@singledispatch
def upgrade_2(saved: object) -> None:
    """Bring an object from format 2 to 3 in the same way."""


@singledispatch
def upgrade_3(saved: object) -> None:
    """Bring an object from format 3 to 4 in the same way."""


class Saved:
    """Numbers the format of its pickled state."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_weaksk_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        number = vars(self).pop("_weaksk_format", 1)
        if number > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {number} by a newer "
                f"weaksk, and this one reads formats up to {FORMAT}. Upgrade weaksk."
            )
        for upgrade in (upgrade_1, upgrade_2, upgrade_3)[number - 1 :]:
            upgrade(self)


def publish(namespace: dict[str, Any]) -> None:
    """Make what a package exports known to pickle by that package's name."""
    for name in namespace["__all__"]:
        namespace[name].__module__ = namespace["__name__"]
