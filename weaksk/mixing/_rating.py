"""EM for :class:`Annotators`: on the votes alone, with a classifier, batch by batch."""

# A rating fills in the private tallies of the model that it makes.
# ruff: noqa: SLF001

import copy
from typing import Any

import numpy as np

from weaksk._utils import Array, Matrix, normalise, softmax
from weaksk._utils._em import N_TURNS
from weaksk.labels._read import Labels
from weaksk.mixing import _confidence, _crowd, _dependence, _learning, _rules
from weaksk.mixing._flips import RIGHT_LABELS, scale_noise
from weaksk.mixing._learning import Predict, bayes_rule, converge


class Rating:
    """Rates the labellers of some rows. Each public method returns a new model."""

    def __init__(self, model: Any, labels: Labels, weight: Array) -> None:
        self.model, self.labels, self.weight = copy.copy(model), labels, weight
        self.votes = labels.values
        self.earlier: dict[str, Array] = {}
        """The tallies of earlier batches, to which these rows' are added."""

    def by_votes(self) -> Any:
        """Run EM from the majority, in turns with the search for shared mistakes."""
        model, votes, weight = self.model, self.votes, self.weight
        other = _rules.other_class(self._enrol()) & model._is_by_rules
        model.score_quantiles_ = _confidence.quantiles(votes, weight)
        model.score_lines_ = np.zeros((votes.n_labellers, votes.n_classes, 2))
        # Rules err together, so their silences would add up to false certainty, unless
        # known shares hold them in check or they are all that speaks for a class.
        is_heard = other.any() or self.labels.shares is not None
        model.silence_weight_ = 1.0 if is_heard else 1 / votes.n_classes**2
        has_vote = votes.per_row > 0
        # A lone vote would confirm itself, and trusted ones are on chosen rows.
        is_open = ~_crowd.settled_classes(votes, model.kinds_).any(axis=1)
        compared = weight * (votes.per_row > 1) * is_open
        # Among rules one class would swallow the rest. So the class shares have the
        # majority's as a prior, from the rows that lack three workers' votes.
        n_workers = votes.matrix @ (model.kinds_ == "worker")[votes.who]
        anchor = (n_workers[:, None] < 3) / 2

        def m_step(posterior: Array) -> Any:
            self._rate_workers(compared, posterior)
            self._rate_scores(compared, posterior)
            sizes = compared @ posterior
            if "rule" in model.kinds_:
                anchored = (1 - anchor) * posterior + anchor * majority
                sizes = (weight * (has_vote | is_heard)) @ anchored
            self._rate_rules(self._judge_rules(posterior), sizes)
            return model

        def e_step(model: Any) -> Array:
            return bayes_rule(model, self.labels, weight, model._prior(self.labels))

        dependence = _dependence.by_agreement(votes, weight)
        for _ in range(N_TURNS):
            self._share_weight(dependence)
            majority = _crowd.majority(votes, model.vote_weight_, model.kinds_)
            majority[~has_vote] = normalise(majority[~has_vote] + other)
            posterior = converge(m_step, e_step, majority, weight)[1]
            order = _crowd.match_classes(votes, weight, posterior)
            if (np.diff(order) < 0).any() and "rule" not in model.kinds_:
                posterior = converge(m_step, e_step, posterior[:, order], weight)[1]
            before, dependence = dependence, self._find_dependence(posterior)
            if abs(dependence - before).max() < 0.01:
                break
        return self._conclude(posterior)

    def by_features(self, predict: Predict) -> Any:
        """Rate the workers again, with a classifier as each row's prior."""
        model, votes, labels, weight = self.model, self.votes, self.labels, self.weight
        (active,) = votes.cast(weight).any(axis=1).nonzero()
        if "worker" not in model.kinds_[active]:
            return model
        named = votes.matrix @ votes.says

        def calibrate(model: Any, proba: Array) -> tuple[Any, Array]:
            noise = model.confusion_[active[0]], named, weight, proba, RIGHT_LABELS
            model.confusion_[active[0]], proba = scale_noise(*noise)
            return model, proba

        if len(active) == 1 and weight @ (named.sum(axis=1) == 1):  # Noisy labels.
            rounds = labels, weight, predict, calibrate
            return _learning.learn_in_rounds(model, *rounds) or model
        proba = predict(model)
        if not _learning.predicts_labels(model, labels, weight, proba):
            if votes.per_row.max() < 2:
                _learning.warn_unidentified(model)
            return model

        def m_step(posterior: Array) -> Any:
            self._rate_workers(weight, posterior)
            self._rate_scores(weight, posterior)
            return model

        def e_step(model: Any) -> Array:
            return bayes_rule(model, labels, weight, proba)

        posterior = converge(m_step, e_step, e_step(model), weight)[1]
        self._share_weight(self._find_dependence(posterior))
        proba = predict(model)
        return self._conclude(converge(m_step, e_step, posterior, weight)[1])

    def by_posterior(self, posterior: Array) -> Any:
        """Take one M step."""
        self._rate_workers(self.weight, posterior)
        self._rate_scores(self.weight, posterior)
        is_counted = (self.votes.per_row > 0) | (self.model.silence_weight_ == 1)
        sizes = (self.weight * is_counted) @ posterior
        self._rate_rules(self._right_and_wrong(posterior), sizes)
        return self._conclude(posterior)

    def further(self, proba: Array) -> Any:
        """Add a batch of rows, whose class probabilities are ``proba``."""
        model, labels, weight = self.model, self.labels, self.weight
        is_counted = (self.votes.per_row > 0) | (model.silence_weight_ == 1)

        def m_step(posterior: Array) -> Any:
            self._rate_workers(weight, posterior)
            self._rate_rules(judged, (weight * is_counted) @ posterior)
            return model

        def e_step(model: Any) -> Array:
            return bayes_rule(model, labels, weight, proba)

        posterior, self.earlier = e_step(model), model._tallies
        model.labellers_, n_labellers = labels.labellers, self.votes.n_labellers
        model.kinds_ = _padded(model.kinds_, n_labellers, "worker")
        model.vote_weight_ = _padded(model.vote_weight_, n_labellers, 1)
        model.score_lines_ = _padded(model.score_lines_, n_labellers, 0)
        model.score_quantiles_ = _padded(model.score_quantiles_, n_labellers, np.nan)
        self._enrol()
        judged = self._judge_rules(posterior)
        return self._conclude(converge(m_step, e_step, posterior, weight)[1])

    def _tally(self, name: str, counts: Array) -> Array:
        if name in self.earlier:
            counts = counts + _padded(self.earlier[name], len(counts), 0)
        self.model._tallies = self.model._tallies | {name: counts}
        return counts

    def _enrol(self) -> Array:
        """Tell the kinds of labeller apart; return each one's votes for each class."""
        model, n_classes = self.model, self.votes.n_classes
        cast = self._tally("cast", self.votes.cast(self.weight))
        is_trusted = model.kinds_ == "trusted"
        kinds = np.where(_rules.find_rules(cast), "rule", "worker")
        model.kinds_ = np.where(is_trusted, "trusted", kinds)
        model.n_votes_ = cast.sum(axis=1)
        prior = _crowd.fit_workers(np.zeros((1, n_classes, n_classes)))
        model.confusion_ = np.where(is_trusted[:, None, None], np.eye(n_classes), prior)
        return cast

    def _by_answer(self, weight: Array, posterior: Array) -> Array:
        """Return the weight of each answer in each true class."""
        return self.votes.matrix.T @ (weight[:, None] * posterior)

    def _right_and_wrong(self, posterior: Array) -> Array:
        found, says = self._by_answer(self.weight, posterior), self.votes.says
        sides = np.c_[(found * says).sum(axis=1), (found * ~says).sum(axis=1)]
        return self.votes.by_labeller(sides)

    def _judge_rules(self, posterior: Array) -> Array:
        model = self.model
        votes = self.votes.without(model.kinds_[self.votes.who] != "rule")
        compared = self.weight * (self.votes.per_row > 1)
        fitted = model.confusion_, model.vote_weight_
        return _rules.judge_rules(votes, compared, posterior, *fitted)

    def _rate_workers(self, weight: Array, posterior: Array) -> None:
        model, found = self.model, self._by_answer(weight, posterior)
        counts = _crowd.count_confusions(self.votes, found, model.confusion_)
        counts, is_worker = self._tally("confusions", counts), model.kinds_ == "worker"
        model.confusion_ = model.confusion_.copy()
        model.confusion_[is_worker] = _crowd.fit_workers(counts[is_worker])

    def _rate_scores(self, weight: Array, posterior: Array) -> None:
        if (quantiles := self.model.score_quantiles_).size:
            found = self._by_answer(weight, posterior)
            self.model.score_lines_ = _confidence.fit_lines(
                self.votes, quantiles, found
            )

    def _rate_rules(self, judged: Array, sizes: Array) -> None:
        """Also set the class shares, by which a rule's accuracy gives its rates."""
        model, is_rule = self.model, self.model.kinds_ == "rule"
        if self.labels.shares is not None:
            sizes = self.weight.sum() * self.labels.shares
        judged, sizes = self._tally("judged", judged), self._tally("sizes", sizes) + 1
        cast = model._tallies["cast"][is_rule]
        model.confusion_[is_rule] = _rules.fit_rules(cast, judged[is_rule], sizes)
        shares = self.labels.shares
        model.class_prior_ = sizes / sizes.sum() if shares is None else shares
        if model.silence_weight_ == 1:
            model.unvoted_ = model._silences(len(is_rule)).sum(axis=0)

    def _find_dependence(self, posterior: Array) -> Matrix:
        model = self.model
        is_worker, is_rule = model.kinds_ == "worker", model.kinds_ == "rule"
        hits = model.confusion_.diagonal(0, 1, 2)
        rules = np.where(is_rule, hits.argmax(axis=1), -1), hits.max(axis=1)
        found = _dependence.by_errors(self.votes, self.weight, posterior)
        found = found * is_worker * is_worker[:, None]
        if is_rule.any():
            found += _dependence.by_firing(self.votes, self.weight, *rules)
        return found

    def _share_weight(self, dependence: Matrix) -> None:
        model, pairs = self.model, dependence.tocoo()
        weights = 1 / (1 + dependence.sum(axis=1))
        model.vote_weight_ = np.where(model.kinds_ == "trusted", 1, weights)
        model.dependence_ = np.column_stack([pairs.row, pairs.col, pairs.data])

    def _conclude(self, posterior: Array) -> Any:
        """Set what is only shown, or used for virtual labels."""
        model, votes = self.model, self.votes
        right, wrong = self._tally("hits", self._right_and_wrong(posterior)).T
        is_rated, total = model.kinds_ != "trusted", right + wrong
        overall = _crowd.shrink(is_rated @ right, is_rated @ total, 1)
        accuracy = np.where(is_rated, _crowd.shrink(right, total, overall), 1)
        model.accuracy_ = np.where(model.n_votes_ > 0, accuracy, np.nan)
        is_open = ~_crowd.settled_classes(votes, model.kinds_).any(axis=1)
        mass = (self.weight * is_open * (votes.per_row > 0))[:, None] * posterior
        joint = self._tally("pooled", softmax(model.log_likelihood(votes)).T @ mass)
        model.pooled_confusion_ = normalise(joint + np.eye(votes.n_classes), axis=0)
        return model


def _padded(values: Array, length: int, fill: Any) -> Array:
    """Add rows for new labellers."""
    new = np.full((length - len(values), *values.shape[1:]), fill)
    return np.concatenate([values, new])
