"""From a linear or kernel estimator's settings to the targets and the loss it fits."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from weaksk._fit._em import logistic_em
from weaksk._fit._pilot import (
    fit_logistic,
    likelihood_targets,
    out_of_fold_proba,
    with_posteriors,
)
from weaksk._fit._posterior import EStep, count_ambiguous
from weaksk._fit._sample import Sample
from weaksk._fit._solver import Solver
from weaksk._fit._targets import (
    Earlier,
    Targets,
    virtual_targets,
    warn_of_unused_columns,
)
from weaksk._utils import Array
from weaksk._utils._parameters import is_name
from weaksk.losses._names import as_loss
from weaksk.mixing._base import MixingModel, is_informative, likelihood_rows
from weaksk.mixing._hedged import as_mixing


@dataclass(frozen=True)
class Likelihood:
    """The likelihood of the labels, hedged as the mixing model has it."""

    solver: Solver
    logistic: Solver
    """The settings for a logistic model of the same features."""

    shift = True

    @property
    def loss_name(self) -> Any:
        """The loss as the estimator shows it; None is this one."""
        return None

    def fits_posteriors(self, mixing: MixingModel) -> bool:
        """Whether the targets are the logistic model's posteriors for its own rows."""
        return False

    def takes_posteriors(self, mixing: MixingModel) -> bool:
        """Whether the fit depends on the labels through their posteriors alone."""
        return True

    def em(self, sample: Sample, mixing: MixingModel) -> Array:
        """Return all rows' probabilities, from which their posteriors are taken."""
        return logistic_em(self.logistic, sample, mixing)

    def targets(self, sample: Sample, mixing: MixingModel) -> Targets:
        """Return the targets of a fit."""
        return self.row_targets(sample, mixing, None)

    def row_targets(
        self, sample: Sample, mixing: MixingModel, earlier: Earlier | None
    ) -> Targets:
        """Return targets that follow from each row's label alone."""
        if not mixing.traits.likelihood:
            return virtual_targets(sample, mixing, "auto", "log", earlier)
        return likelihood_targets(sample, mixing)


@dataclass(frozen=True)
class ConvexLoss(Likelihood):
    """A convex loss, of virtual labels, of posteriors or of the sets themselves."""

    model: Any
    """The estimator, whose parameters say which."""
    default: str
    """The loss that ``"auto"`` stands for."""

    @property
    def shift(self) -> bool:  # type: ignore[override]
        return self.model.shift

    @property
    def loss_name(self) -> Any:
        return self.default if is_name(self.model.loss, "auto") else self.model.loss

    def fits_posteriors(self, mixing: MixingModel) -> bool:
        return is_name(self._method(mixing), "fitted")

    def takes_posteriors(self, mixing: MixingModel) -> bool:
        return is_name(self._method(mixing), "fitted", "posterior")

    def em(self, sample: Sample, mixing: MixingModel) -> Array:
        is_held_out = is_name(self._method(mixing), "posterior")
        if not is_held_out or sample.labels.shares is not None or mixing.traits.ties:
            return super().em(sample, mixing)
        # Answers then correct the very posteriors that a fit without them would take.
        labelled = sample.only(mixing.is_observed)
        logistic = fit_logistic(self.logistic, labelled, mixing)
        return out_of_fold_proba(self.logistic, labelled, mixing, logistic)

    def targets(self, sample: Sample, mixing: MixingModel) -> Targets:
        name, loss = self.loss_name, as_loss(self.loss_name)
        method = self._method(mixing)
        if not is_name(method, "fitted", "posterior"):
            targets = self.row_targets(sample, mixing, None)
            if is_soft := self._are_posteriors(mixing):
                targets = replace(targets, is_virtual=False)
            if targets.needs_temperature and (
                is_soft or count_ambiguous(sample, mixing)
            ):
                logistic = fit_logistic(self.logistic.rough(), sample, mixing)
                return replace(targets, logistic=logistic)
            return targets
        if not count_ambiguous(sample, mixing):  # Each label is its own posterior.
            return Targets(sample, partial(likelihood_rows, mixing), loss, name)
        logistic = fit_logistic(self.logistic, sample, mixing)
        if method == "fitted":
            sample = with_posteriors(sample, mixing, logistic)
        else:
            sample = sample.weighted()
            proba = out_of_fold_proba(self.logistic, sample, mixing, logistic)
            sample = sample.with_labels(EStep(sample, mixing).alone(proba))
        start = logistic if loss.traits.link == "softmax" else None
        sample = replace(sample, start=start)
        return Targets(sample, np.asarray, loss, name, logistic=logistic)

    def row_targets(
        self, sample: Sample, mixing: MixingModel, earlier: Earlier | None
    ) -> Targets:
        name, loss = self.loss_name, as_loss(self.loss_name)
        if loss.traits.targets == "likelihood":
            return Targets(sample, partial(likelihood_rows, mixing), loss, name)
        method = self._method(mixing)
        if loss.traits.targets == "candidates":
            if not (mixing.traits.has_sets and is_name(method, "candidates")):
                raise ValueError(
                    f"loss={name!r} works on the candidate sets themselves, without "
                    'virtual labels, class_prior or checked. Leave loss="auto".'
                )
            sample = sample.only(partial(is_informative, mixing))
            return Targets(sample, np.asarray, loss, name)
        if mixing.is_learned and is_name(self.model.virtual_labels, "auto"):
            method = "min_variance"  # What a fit has learned is now as good as stated.
        if is_name(method, "posterior"):
            raise ValueError(
                'virtual_labels="posterior", which some mixing models imply, needs '
                "all rows at once. Call fit, or use WeakLogisticRegression."
            )
        targets = virtual_targets(sample, mixing, method, name, earlier, self.shift)
        if self.model.mixing is None and not isinstance(method, str):
            warn_of_unused_columns(sample, mixing, method)
        return targets

    def _are_posteriors(self, mixing: MixingModel) -> bool:
        """Whether an earlier step has put posteriors in place of the user's labels."""
        had_likelihood = as_mixing(self.model.mixing).traits.likelihood
        return bool(had_likelihood and not mixing.traits.likelihood)

    def _method(self, mixing: MixingModel) -> Any:
        """Return the virtual labels, by name or as a table.

        "fitted" are the logistic model's posteriors for its own rows, which is what
        ``mixing=None`` implies, and "posterior" are those for held-out rows.
        """
        takes = as_loss(self.loss_name).traits.targets
        if self._are_posteriors(mixing) or takes == "likelihood":
            return "auto"
        if not is_name(self.model.virtual_labels, "auto"):
            return self.model.virtual_labels
        return "candidates" if takes == "candidates" else mixing.traits.virtual_labels
