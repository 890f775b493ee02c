"""From a linear or kernel estimator's settings to the targets and the loss it fits."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from weaksk._fit._pilot import LogisticPilot
from weaksk._fit._posterior import likelihood_loss
from weaksk._fit._sample import Sample
from weaksk._fit._targets import (
    Targets,
    calibrate,
    virtual_targets,
    warn_of_unused_columns,
)
from weaksk._utils import Array, Matrix
from weaksk._utils._parameters import is_name
from weaksk.losses._names import as_loss
from weaksk.mixing import Hedged, SoftLabels
from weaksk.mixing._base import MixingModel, is_informative, likelihood_rows
from weaksk.mixing._unstated import as_mixing


@dataclass(frozen=True)
class Likelihood:
    """The likelihood of the labels, hedged as the mixing model has it."""

    pilot: LogisticPilot

    solver = "auto"
    shift = True

    @property
    def loss_name(self) -> Any:
        """The loss, as far as it is known before the labels are; None is this one."""
        return None

    @property
    def is_hedged(self) -> bool:
        """Whether sets of unknown origin are explained first."""
        return True

    def targets(self, sample: Sample, mixing: MixingModel) -> Targets:
        """Return the targets of a fit."""
        return self.batch_targets(sample, mixing, 0)

    def batch_targets(
        self, sample: Sample, mixing: MixingModel, shifted: float
    ) -> Targets:
        """Return targets that need no other rows; earlier ones were ``shifted``."""
        if not mixing.traits.likelihood:
            return virtual_targets(sample, mixing, "auto", "log", shifted)
        return Targets(
            sample, partial(likelihood_rows, mixing), likelihood_loss(mixing), None
        )


@dataclass(frozen=True)
class ConvexLoss(Likelihood):
    """A convex loss, of virtual labels, of posteriors or of the sets themselves."""

    model: Any
    """The estimator, whose parameters say which."""
    default: str
    """The loss that ``"auto"`` stands for."""
    rival: str | None = None
    """A loss of the sets, which takes the default's place if it fits them better."""

    @property
    def solver(self) -> str:  # type: ignore[override]
        return self.model.solver

    @property
    def shift(self) -> bool:  # type: ignore[override]
        return self.model.shift

    @property
    def loss_name(self) -> Any:
        return self.default if is_name(self.model.loss, "auto") else self.model.loss

    @property
    def is_hedged(self) -> bool:
        return self._is_automatic and isinstance(as_mixing(self.model.mixing), Hedged)

    @property
    def _is_automatic(self) -> bool:
        return is_name(self.model.loss, "auto") and is_name(
            self.model.virtual_labels, "auto"
        )

    def targets(self, sample: Sample, mixing: MixingModel) -> Targets:
        """Also choose between the losses, and calibrate one that has no link."""
        name, loss = self.loss_name, as_loss(self.loss_name)
        is_soft = isinstance(mixing, SoftLabels)
        if is_soft and not isinstance(self.model.mixing, SoftLabels):
            # The labels are a first fit's posteriors, which need no virtual labels.
            return self._of_labels(name, "auto", sample, mixing, 0)
        is_ambiguous = mixing.traits.likelihood and sample.sum_labels(
            lambda y, weight: weight @ _names_several(mixing, y)
        )
        method = self._method(mixing)
        if self.is_hedged:
            targets = sample
            if is_ambiguous:
                targets = self.pilot.with_posteriors(sample, mixing)
            if is_ambiguous and loss.traits.link != "softmax":  # Unlike the pilot's.
                targets = replace(targets, start=None)
            options = [Targets(targets, np.asarray, loss, name)]
        elif (
            is_name(method, "posterior")
            and mixing.traits.likelihood
            and loss.traits.targets == "virtual"
        ):
            sample = sample.weighted()
            posteriors = self.pilot.out_of_fold_posteriors(sample, mixing)
            options = [Targets(sample.with_labels(posteriors), np.asarray, loss, name)]
        else:
            options = [self._of_labels(name, method, sample, mixing, 0)]
            if self.rival and self._is_automatic and mixing.traits.has_sets:
                options.append(self._of_labels(self.rival, method, sample, mixing, 0))
        if not (is_ambiguous and any(each.needs_temperature for each in options)):
            return options[0]
        settings = self.model.C, self.model.fit_intercept
        judged = [calibrate(each, sample, mixing, *settings) for each in options]
        return min(judged, key=lambda pair: pair[0])[1]

    def batch_targets(
        self, sample: Sample, mixing: MixingModel, shifted: float
    ) -> Targets:
        if self.is_hedged:  # It has the optimum that the posteriors would lead to.
            return replace(super().batch_targets(sample, mixing, 0), name=self.default)
        method = self._method(mixing)
        if mixing.is_learned and is_name(self.model.virtual_labels, "auto"):
            method = "min_variance"  # What a fit has learned is now as good as stated.
        if is_name(method, "posterior"):
            raise ValueError(
                'virtual_labels="posterior", which some mixing models imply, needs '
                "all rows at once. Call fit, or use WeakLogisticRegression."
            )
        return self._of_labels(self.loss_name, method, sample, mixing, shifted)

    def _method(self, mixing: MixingModel) -> Any:
        stated = self.model.virtual_labels
        return mixing.traits.virtual_labels if is_name(stated, "auto") else stated

    def _of_labels(
        self,
        name: Any,
        method: Any,
        sample: Sample,
        mixing: MixingModel,
        shifted: float,
    ) -> Targets:
        """Return targets that follow from each row's label alone."""
        loss = as_loss(name)
        if loss.traits.targets == "likelihood":
            return Targets(sample, partial(likelihood_rows, mixing), loss, name)
        if loss.traits.targets == "candidates":
            if mixing.traits.has_sets and is_name(
                self.model.virtual_labels, "auto", "candidates"
            ):
                return Targets(
                    sample.only(partial(is_informative, mixing)), np.asarray, loss, name
                )
            raise ValueError(
                f"loss={name!r} works on the candidate sets themselves, without "
                'virtual labels, class_prior or checked. Leave loss="auto".'
            )
        targets = virtual_targets(
            sample, mixing, method, name, shifted if self.shift else None
        )
        if self.model.mixing is None and not isinstance(method, str):
            warn_of_unused_columns(sample, mixing, method)
        return targets


def _names_several(mixing: MixingModel, values: Matrix) -> Array:
    several = np.count_nonzero(mixing.agreement(values), axis=1) > 1
    return several & is_informative(mixing, values)
