"""How the answered rows may have been chosen, judged by which rows they are.

Somebody may have looked for a *kind* of case: examples of one class, or mistakes. Such
a search finds a row in proportion to its chance of being of that kind, so it shows in
the rows' features and labels, and not only in their answers.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp, xlogy
from scipy.stats import rankdata

from weaksk._utils import Array, positive, softmax

# Rows are alike if no more than this share of all rows lies between them in a ranking.
_ALIKE = 0.1


class Kinds(NamedTuple):
    """One way to sort cases into kinds; a column per kind."""

    seen: Array
    """The kind of each answer, as a one-hot row."""
    lift: Array
    """How much likelier each answered row is of each kind than the average row."""
    shares: Array
    """The kinds' expected shares among random answers."""
    cautious: Array
    """The same, if the fit is poor."""
    of: Callable[[Array], Array]
    """Turns the answered rows' probabilities of the classes into those of the kinds."""


def list_kinds(
    posterior: Array, proba: Array, likelihood: Array, rows: Array, truth: Array
) -> list[Kinds]:
    """Sort the cases by their class, and by whether the fit's verdicts are wrong."""
    # Cautious, so that a poor fit cannot make a search for its mistakes look unlikely.
    chance = (2 * posterior + proba + 1 / proba.shape[1]) / 4
    # However rows are chosen, ambiguous labels may be checked more often than others.
    stratum = 1 * (np.count_nonzero(likelihood, axis=1) > 1)
    rate = (
        np.bincount(stratum[rows], minlength=2)[stratum] / np.bincount(stratum)[stratum]
    )

    def kinds(sort: Callable[[Array, Any], Array]) -> Kinds:
        cautious, shares = (
            np.average(sort(each, slice(None)), axis=0, weights=rate)
            for each in (chance, posterior)
        )
        lift = sort(chance[rows], rows) / positive(cautious)
        return Kinds(sort(truth, rows), lift, shares, cautious, lambda p: sort(p, rows))

    def by_verdict(scores: Array) -> Kinds:
        is_best = scores == scores.max(axis=1, keepdims=True)
        masks = ~is_best, is_best
        return kinds(lambda p, at: np.stack([(p * m[at]).sum(-1) for m in masks], -1))

    # People see mistakes in the resolved labels, and in the predictions.
    return [kinds(lambda p, _: p), by_verdict(proba * likelihood), by_verdict(proba)]


def are_like_the_drawn(sortings: list[Kinds], is_drawn: Array) -> bool:
    """Whether the other answers' kinds probably have the same shares as the drawn."""
    counts = [
        (each.seen[is_drawn].sum(0), each.seen[~is_drawn].sum(0)) for each in sortings
    ]
    return all(
        _log_evidence(drawn + rest) >= _log_evidence(drawn) + _log_evidence(rest)
        for drawn, rest in counts
    )


def _log_evidence(counts: Array, prior: Array | None = None) -> float:
    """Return the log-probability of a sequence of kinds, under a Dirichlet prior.

    The default is Perks's, of one answer in all: it expects one kind to dominate.
    """
    if prior is None:
        prior = np.full(len(counts), 1 / len(counts))
    total = gammaln(prior.sum() + counts.sum()) - gammaln(prior.sum())
    return np.sum(gammaln(prior + counts) - gammaln(prior)) - total


def fair_weights(kinds: Kinds) -> Array:
    """Return each answer's chance of being a random one, if only some were sought.

    Of each kind's answers, a search has found some share: probably none, or else any.
    """
    seen, lift, shares = kinds[:3]
    share, sought = positive(seen.mean(axis=0)), np.linspace(0, 1, 10, endpoint=False)
    log_odds = np.array([np.log1p(k * share * (lift - 1)).sum(axis=0) for k in sought])
    log_odds[0] += np.log(len(sought) * len(shares))
    by_rows = 1 - softmax(log_odds.T) @ sought
    # A search explains no more than the answers in excess of the expected share.
    by_counts = shares * (1 - share) / (share * (1 - shares)).clip(1e-12)
    return seen @ np.maximum(by_rows, by_counts).clip(max=1)


def is_search(sortings: list[Kinds], held_out: Array, weight: Array) -> bool:
    """Whether a search is likelier than random answers, which predicted ``held_out``.

    A search draws every answer's kind from shares with a Dirichlet prior.
    """
    log_odds = []
    for seen, lift, _, cautious, of in sortings:
        counts = weight @ seen
        search = _log_evidence(counts) + log_likelihood(lift, seen, weight)
        fair = logsumexp(
            log_likelihood(of(held_out), seen, weight), b=1 / len(held_out)
        )
        # Held-out answers do not show how unlikely their shares were to begin with.
        fair += _log_evidence(counts, positive(len(counts) * cautious))
        fair -= xlogy(counts, counts / counts.sum()).sum()
        log_odds.append(search - fair)
    return bool(logsumexp(log_odds, b=1 / len(log_odds)) > 0)


def log_likelihood(proba: Array, seen: Array, weight: Array) -> Array:
    """Return the weighted log-likelihood of one-hot rows, for one model or a stack."""
    return np.log(positive((proba * seen).sum(axis=-1))) @ weight


def reach(posterior: Array, proba: Array, rows: Array) -> Array:
    """Return how far the answers speak for each row, from 0 to 1.

    Answers on doubtful or surprising rows say little of the others. So a row is
    corrected as far as there are answers on rows that are like it in both ways.
    """
    counts = []
    for doubt in posterior.max(axis=1), (posterior * proba).sum(axis=1):
        rank = rankdata(doubt.round(9)) / len(doubt)
        low, high = np.searchsorted(np.sort(rank[rows]), [rank - _ALIKE, rank + _ALIKE])
        counts.append(high - low)
    return 1 - np.exp(-np.min(counts, axis=0))
