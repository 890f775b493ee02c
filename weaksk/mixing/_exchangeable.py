"""Models under which the false classes are interchangeable: no table is needed."""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaln

from weaksk._utils import Array, safe_log
from weaksk.mixing._base import MixingModel, draw_rows
from weaksk.mixing._patterns import MAX_TABLE_CLASSES, all_patterns


class ExchangeableModel(MixingModel):
    """A model fixed by a set's size and by whether the true class is in it."""

    def _log_size_law(self) -> Array:
        """Return log P(true class in the set?, false classes in it | true class).

        The shape is (2, n_classes, n_classes), the axes in the order just given.
        """
        raise NotImplementedError

    def _log_pattern_law(self) -> Array:
        """The same for one set of that kind."""
        n_others = len(self.classes_) - 1
        false = np.arange(n_others + 1)
        return self._log_size_law() - log_choose(n_others, false)[:, None]

    def log_likelihood(self, values: Array) -> Array:
        without, within = self._log_pattern_law()
        sizes = values.sum(axis=1)
        inside = within[np.maximum(sizes - 1, 0)]
        return np.where(values, inside, without[np.minimum(sizes, len(without) - 1)])

    @property
    def _is_shared(self) -> bool:
        law = self._log_size_law()
        return bool((law == law[:, :, :1]).all())

    def _expect(
        self, function: Callable[[Array], Array], symmetric: bool
    ) -> Array | None:
        n_classes = len(self.classes_)
        if not symmetric:
            if n_classes > MAX_TABLE_CLASSES:
                return None
            return super()._expect(function, symmetric)
        # One set of each kind stands for all, with class 0 as the true one.
        law = np.exp(self._log_size_law()).reshape(2 * n_classes, n_classes)
        kinds = np.flatnonzero(law.any(axis=1))
        sets = np.arange(n_classes) <= (kinds % n_classes)[:, None]
        sets[:, 0] = kinds >= n_classes
        result = function(sets)
        expected = np.tile(result[:, 1:].mean(axis=1) @ law[kinds], (n_classes, 1))
        np.fill_diagonal(expected, result[:, 0] @ law[kinds])
        return expected

    def _table(self) -> tuple[Array, Array]:
        patterns = all_patterns(len(self.classes_))
        M = np.exp(self.log_likelihood(patterns))
        possible = M.any(axis=1)
        return M[possible], patterns[possible]

    def _draw(self, y: Array, rng: np.random.RandomState) -> Array:
        n_classes = len(self.classes_)
        law = np.exp(self._log_size_law()).reshape(2 * n_classes, n_classes)
        inside, n_false = np.divmod(draw_rows(law / law.sum(axis=0), y, rng), n_classes)
        # The false classes with the lowest random keys join the set.
        keys = rng.random_sample((len(y), n_classes))
        rows = np.arange(len(y))
        keys[rows, y] = 2
        sets = keys < np.sort(keys, axis=1)[rows, n_false, None]
        sets[rows, y] = inside
        return sets


def log_choose(n: int, k: Array) -> Array:
    """Return the log of the binomial coefficient."""
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def law_with_true_class(sizes: Array) -> Array:
    """Return the log size law of sets that hold the true class; a row per class."""
    return safe_log(np.stack([np.zeros_like(sizes), sizes.T]))
