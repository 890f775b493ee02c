"""The booster that users are handed. Importing this needs LightGBM."""

from collections.abc import Callable
from typing import Any, Self

import lightgbm

from weaksk._models._trees import as_native
from weaksk._utils import Matrix


class ReadingBooster(lightgbm.Booster):
    """Saved trees that take ``X`` as the user has it; SHAP too calls ``predict``."""

    def __init__(self, text: str, read: Callable[[Any], Matrix]) -> None:
        super().__init__(model_str=text)
        self.read = read

    def predict(self, data: Any, *args: Any, **kwargs: Any) -> Any:
        return super().predict(as_native(self.read(data)), *args, **kwargs)

    def __deepcopy__(self, *_: Any) -> Self:  # LightGBM's copy is a plain booster.
        return type(self)(self.model_to_string(num_iteration=-1), self.read)
