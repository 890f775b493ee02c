"""Estimating ``Annotators`` by EM: from the votes alone, then with a classifier."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logsumexp

from weaksk._utils import Array, Matrix, normalise, softmax
from weaksk._utils._posterior import compute_posterior
from weaksk.labels._read import Labels
from weaksk.labels._votes import Votes
from weaksk.mixing import _crowd, _dependence

if TYPE_CHECKING:
    from weaksk.mixing._annotators import Annotators

# The log-likelihood by which trusted votes must show a crowd to be mostly wrong.
_TO_OVERTURN = 10
# EM ends when a step changes the mean row's posterior by less than this.
_SETTLED = 1e-4
# Left to itself, EM may split the rows by whatever else the labellers agree on, such
# as an item's difficulty. So the majority's classes keep this weight in the matrices,
# and half the weight in the class shares. From 0.05 to 0.3 it serves about as well.
_ANCHOR = 0.1
# The dependence is measured again at these steps of EM.
_MEASURED_AT = (1, 2, 4, 8, 16)


def from_votes(given: Annotators, votes: Votes, weight: Array) -> Annotators:
    """Estimate what the votes alone tell."""
    model, total = copy.copy(given), weight.sum()
    weight = weight * given.is_observed(votes)
    cast = votes.by_labeller((weight @ votes.matrix)[:, None] * votes.shares)
    kinds = np.where(_crowd.find_rules(cast), "rule", "worker")
    model.kinds_ = np.where(given.kinds_ == "trusted", "trusted", kinds)
    model.n_votes_ = cast.sum(axis=1)
    some = _dependence.some_rows(votes, weight)
    _set_dependence(model, _dependence.by_agreement(votes[some], weight[some]))
    allowed = _crowd.allowed_classes(votes, model.kinds_)
    tally = votes.matrix @ (votes.shares * model.vote_weight_[votes.who, None])
    shares, is_known = normalise((tally + 1e-9) * allowed), allowed.sum(axis=1) == 1
    best = _unpermuted(_converge(model, votes, weight, shares, weight), votes, weight)
    if (weight @ is_known) and model.n_votes_[model.kinds_ == "worker"].any():
        # From the majority, EM cannot find a mistake that most workers share.
        other = _converge(model, votes, weight, shares, weight * is_known)
        gain = _evidence(other, votes, weight) - _evidence(best, votes, weight)
        best = other if gain > _TO_OVERTURN else best
    if _crowd.is_by_rules(best.kinds_, best.n_votes_) and total > weight.sum():
        # P(no vote | class), were the rows without a vote spread evenly.
        voted = weight @ posterior_of(best, votes, np.ones(votes.n_classes))
        unvoted = (total - weight.sum()) / votes.n_classes
        best.unvoted_ = best.silence_weight_ * np.log(unvoted / (unvoted + voted))
    return _pool(best, votes, weight, best.class_prior_)


def with_features(
    given: Annotators, votes: Votes, weight: Array, proba: Array, first: bool
) -> Annotators:
    """Improve the workers' matrices, given held-out predictions."""
    model, posterior = copy.copy(given), proba
    for _ in range(1 if first else _crowd.N_EM_STEPS):
        before, posterior = posterior, posterior_of(model, votes, proba)
        if first:
            # A lone vote would only confirm itself, so the classifier judges it.
            is_open = _crowd.allowed_classes(votes, given.kinds_).all(axis=1)
            alone = (votes.per_row == 1) & is_open
            posterior[alone] = _crowd.best_class(proba[alone])
        _update_workers(model, votes, weight[:, None] * posterior)
        if weight @ np.abs(posterior - before).sum(axis=1) < _SETTLED * weight.sum():
            break
    _measure_dependence(model, votes, weight, posterior)
    return _pool(model, votes, weight, proba)


def from_posteriors(
    given: Annotators, labels: Labels, weight: Array, posterior: Array
) -> Annotators:
    """Take one M step for workers and rules alike."""
    model, votes, is_rule = copy.copy(given), labels.values, given.kinds_ == "rule"
    mass, cast = weight[:, None] * posterior, votes.cast(weight)
    model.n_votes_ = cast.sum(axis=1)
    _update_workers(model, votes, mass)
    shown = _crowd.share_right(_crowd.count_confusions(votes, mass, model.confusion_))
    model.accuracy_[is_rule] = shown[is_rule]
    sizes = given.is_observed(votes) @ mass + 1
    model.confusion_[is_rule] = _crowd.fit_rules(cast[is_rule], shown[is_rule], sizes)
    if labels.shares is not None:
        model.class_prior_ = labels.shares
    return model


def posterior_of(model: Annotators, votes: Votes, prior: Array) -> Array:
    """Combine the votes with class shares, or with each row's prediction."""
    return compute_posterior(np.log(prior + 1e-12), model.likelihood_rows(votes))


def _converge(
    given: Annotators,
    votes: Votes,
    weight: Array,
    posterior: Array,
    first_weight: Array,
) -> Annotators:
    """Run EM on the votes alone, from a posterior of some of the rows."""
    model, is_rule = copy.copy(given), given.kinds_ == "rule"
    cast = votes.by_labeller((weight @ votes.matrix)[:, None] * votes.shares)
    model.confusion_ = np.tile(np.eye(votes.n_classes), (len(cast), 1, 1))
    model.accuracy_ = np.where(given.kinds_ == "trusted", 1, _crowd.PRIOR_ACCURACY)
    sizes, accuracy = weight @ posterior + 1, model.accuracy_[is_rule]
    mass = first_weight[:, None] * posterior
    # Among rules, the priors stay equal: one class would swallow the rest.
    has_prior = not _crowd.is_by_rules(given.kinds_, given.n_votes_)
    majority = first_weight[:, None] * softmax(50 * posterior)
    for step in range(_crowd.N_EM_STEPS):
        _update_workers(model, votes, mass + _ANCHOR * majority, first=step == 0)
        model.class_prior_ = normalise((mass + majority).sum(axis=0) + 1, axis=0)
        model.confusion_[is_rule] = _crowd.fit_rules(cast[is_rule], accuracy, sizes)
        if step in _MEASURED_AT:
            _measure_dependence(model, votes, weight, posterior)
        rows = model.log_likelihood(votes)
        rows += has_prior * np.log(model.class_prior_)
        if is_rule.any():
            judged = _crowd.judge_rules(
                votes, weight, rows, model.confusion_, model.vote_weight_
            )
            accuracy = judged[is_rule]
        posterior = softmax(rows)
        before, mass = mass, weight[:, None] * posterior
        sizes = (sizes + mass.sum(axis=0) + 1) / 2  # full steps would oscillate
        if step and np.abs(mass - before).sum() < _SETTLED * weight.sum():
            break
    return model


def _measure_dependence(
    model: Annotators, votes: Votes, weight: Array, posterior: Array
) -> None:
    some, is_rule = _dependence.some_rows(votes, weight), model.kinds_ == "rule"
    votes, weight = votes[some], weight[some]
    is_worker = model.kinds_ == "worker"
    found = _dependence.by_errors(votes, weight, posterior[some])
    found = found * is_worker * is_worker[:, None]
    if is_rule.any():
        hits = model.confusion_.diagonal(0, 1, 2)
        target = np.where(is_rule, hits.argmax(axis=1), -1)
        found = found + _dependence.by_firing(votes, weight, target, hits.max(axis=1))
    _set_dependence(model, found)


def _set_dependence(model: Annotators, dependence: Matrix) -> None:
    weights = _dependence.vote_weights(dependence)
    model.vote_weight_ = np.where(model.kinds_ == "trusted", 1, weights)
    pairs = dependence.tocoo()
    model.dependence_ = np.column_stack([pairs.row, pairs.col, pairs.data])


def _unpermuted(given: Annotators, votes: Votes, weight: Array) -> Annotators:
    """Name the classes as most workers do, should a busy one have swapped them."""
    posterior = posterior_of(given, votes, given.class_prior_)
    mass = weight[:, None] * posterior
    order = _crowd.match_classes(_crowd.count_confusions(votes, mass, given.confusion_))
    if (given.kinds_ == "rule").any() or (np.diff(order) > 0).all():
        return given
    return _converge(given, votes, weight, posterior[:, order], weight)


def _update_workers(
    model: Annotators, votes: Votes, mass: Array, first: bool = False
) -> None:
    """Take an M step, given the weight that each row has in each class."""
    is_worker = model.kinds_ == "worker"
    counts = _crowd.count_confusions(votes, mass, None if first else model.confusion_)
    model.confusion_, model.accuracy_ = model.confusion_.copy(), model.accuracy_.copy()
    fitted = _crowd.fit_workers(counts[is_worker])
    model.confusion_[is_worker], model.accuracy_[is_worker] = fitted
    model.class_prior_ = normalise(mass.sum(axis=0) + 1, axis=0)


def _evidence(model: Annotators, votes: Votes, weight: Array) -> float:
    """The likelihood of the votes taken as independent, which any two fits share."""
    model = copy.copy(model)
    model.vote_weight_ = np.ones(len(model.kinds_))
    joint = model.log_likelihood(votes) + np.log(model.class_prior_)
    return float(weight @ logsumexp(joint, axis=1))


def _pool(model: Annotators, votes: Votes, weight: Array, prior: Array) -> Annotators:
    """Set ``pooled_confusion_``."""
    weight = weight * ~_crowd.settled_classes(votes, model.kinds_).any(axis=1)
    mass = weight[:, None] * posterior_of(model, votes, prior)
    joint = softmax(model.log_likelihood(votes)).T @ mass
    model.pooled_confusion_ = normalise(joint + np.eye(votes.n_classes), axis=0)
    return model
