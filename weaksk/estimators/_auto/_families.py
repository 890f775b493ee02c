"""The models that the automatic classifier may try, each built for a sample."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from weaksk._fit._em import count_sample
from weaksk._fit._sample import Sample
from weaksk._utils import Array
from weaksk.estimators._auto._member import Member
from weaksk.estimators._base import Task, label_attributes
from weaksk.estimators._boosting import WeakBoostingClassifier
from weaksk.estimators._kernel_base import scale_gamma
from weaksk.estimators._kernel_ridge import WeakKernelRidgeClassifier
from weaksk.estimators._logistic import WeakLogisticRegression
from weaksk.estimators._spreading import WeakLabelSpreading
from weaksk.mixing import Hedged
from weaksk.mixing._base import MixingModel
from weaksk.preprocessing._encoder import TableEncoder, view

# Each kernel's scaling, and its coefficients in units of gamma="scale". A Laplacian
# kernel is nearly linear in its coefficient, so the penalty stands in for it.
KERNELS = {"rbf": ("standard", (0.15, 0.5, 1.5)), "laplacian": ("rank", (0.85,))}
# The landmarks of a kernel map that only guides the search.
PILOT_LANDMARKS = 300
CS = (0.1, 1.0)
# Leaves, and the share of the features tried at a split. Random thresholds suit smooth
# boundaries; small greedy trees find the few features that matter among many.
TREES = {"random": (16, 1.0), "greedy": (6, 0.3)}


@dataclass(frozen=True)
class Families:
    """A sample in each of a ``TableEncoder``'s scalings, and members made for it."""

    views: dict[str | None, Sample]
    mixing: MixingModel
    shared: dict[str, Any]
    """The parameters that all members have."""
    attributes: dict[str, Any]
    """The fitted attributes that all members have."""
    categorical: list[int]
    seed: int

    @classmethod
    def of(
        cls,
        encoder: TableEncoder,
        sample: Sample,
        mixing: MixingModel,
        shared: dict[str, Any],
        seed: int,
    ) -> Self:
        views = {
            how: replace(sample, X=view(encoder, sample.X, how))
            for how in (None, "standard", "rank")
        }
        attributes = label_attributes(sample, count_sample(sample, mixing))
        return cls(views, mixing, shared, attributes, list(encoder.categories_), seed)

    @property
    def sample(self) -> Sample:
        return self.views[None]

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.views["standard"].X)

    def take(self, rows: Array) -> Self:
        return replace(self, views={k: v.take(rows) for k, v in self.views.items()})

    def _member(
        self, family: str, settings: dict[str, Any], scale: str | None, model: Any
    ) -> Member:
        model.set_params(**self.shared)
        task = Task(self.views[scale], self.mixing, self.attributes)
        return Member.of(family, settings, scale, model, task)

    def linear(self, C: float) -> Member:
        # Sparse rows are not standardised, and are far shorter.
        C *= 3 if self.is_sparse else 1
        model = WeakLogisticRegression(C=C, tol=3e-3, max_iter=100)
        return self._member("linear", {"C": C}, "standard", model)

    def with_hedge(self, family: str, hedge: float) -> Member:
        """Logistic regression under this hedge, whatever was found of the sets."""
        mixing, shared = Hedged(hedge), self.shared | {"mixing": Hedged(hedge)}
        others = replace(self, mixing=mixing.resolve(self.sample.labels), shared=shared)
        return replace(others.linear(1.0), family=family, settings={"hedge": hedge})

    def kernel(self, name: str, factor: float, n_components: Any = "auto") -> Member:
        scale = KERNELS[name][0]
        gamma = factor * scale_gamma(name, self.views[scale])
        settings = {"kernel": name, "gamma": gamma}
        model = WeakKernelRidgeClassifier(
            kernel=name, gamma=gamma, n_components=n_components, random_state=self.seed
        )
        return self._member("kernel", settings, scale, model)

    def graph(self) -> Member:
        return self._member("graph", {}, "standard", WeakLabelSpreading())

    def trees(self, splits: str) -> Member:
        (n_leaves, per_split), (n_rows, width) = TREES[splits], self.sample.X.shape
        # A tree of a wide table sees only some columns, which saves their histograms.
        per_tree = float(np.clip(100 / width, 0.2, 1))
        model = WeakBoostingClassifier(
            learning_rate=0.3,
            max_iter=min(100, n_rows // 8),
            max_leaf_nodes=n_leaves,
            max_features=min(per_split / per_tree, 1),
            max_bins=31,
            extra_trees=splits == "random",
            categorical_features=self.categorical or None,
            early_stopping=True,
            n_iter_no_change=5,
            tol=1e-3,
            random_state=self.seed,
            colsample_bytree=per_tree,
        )
        return self._member("boosting", {"splits": splits}, None, model)

    def best_kernel(self, name: str) -> tuple[Member, Any]:
        """Return the kernel's map with the least leave-one-out loss, and its fit."""
        factors, best, bar = KERNELS[name][1], KERNELS[name][1][0], np.inf
        for factor in factors if len(factors) > 1 else ():
            # A wider kernel's features vary less, and want a penalty as much weaker.
            trial = self.kernel(name, factor, PILOT_LANDMARKS)
            loss = trial.with_params(alpha=factor / 5).fit().loo_loss_
            if loss >= bar:
                break
            best, bar = factor, loss
        member = self.kernel(name, best)
        model = member.with_params(alpha="auto").fit()
        settings = member.settings | {"alpha": model.alpha_}
        member = replace(member.with_params(alpha=model.alpha_), settings=settings)
        return member, model.set_params(alpha=model.alpha_)
