"""Which members the automatic classifier tries, and how it weighs them."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from weaksk._fit._folds import N_FOLDS, inner_folds
from weaksk._fit._posterior import EStep
from weaksk._fit._sample import Sample, Splits
from weaksk._models._trees import import_lightgbm
from weaksk._utils import Array
from weaksk.estimators._auto._families import (
    CS,
    KERNELS,
    PILOT_LANDMARKS,
    TREES,
    Families,
)
from weaksk.estimators._auto._member import Member
from weaksk.estimators._ridge_em import ALPHA
from weaksk.metrics._covering import tally_covering
from weaksk.mixing._base import MixingModel

# With fewer rows, held-out scores cannot tell models apart.
FEWEST_ROWS = 40
# Further folds add little to the estimate of a handful of weights.
_ENOUGH_HELD_OUT = 1000
# Where one fold holds that many, the kernels first get a trial on one fold.
_TRIAL_ROWS = N_FOLDS * _ENOUGH_HELD_OUT
# Beyond this many classes the trees get a trial too, of some rounds.
_MANY_CLASSES, _TRIAL_ROUNDS = 30, 25
# A member with this part of the weight is not worth its refit, nor is a graph worth
# building for this part of the rows.
NEGLIGIBLE = 0.1


class Choice(NamedTuple):
    """A fitted member of the blend."""

    weight: float
    scale: str | None
    model: Any


class Found(NamedTuple):
    """The leaderboard and the blend, with the blend's scores on held-out rows."""

    records: list[dict[str, Any]]
    chosen: list[Choice]
    splits: Splits
    labels: EStep
    scores: Array


def leave_out(families: Families) -> dict[str, str]:
    """Name the families that are not worth trying, with the reasons."""
    left_out = {}
    if families.is_sparse:
        left_out["laplacian"] = "X is mostly zeros, which its ranks would not be."
    if len(families.sample) < FEWEST_ROWS:
        reason = f"Fewer than {FEWEST_ROWS} labelled rows cannot compare models."
        left_out = dict.fromkeys(["kernel", "boosting"], reason)
    try:
        import_lightgbm()
    except ImportError as error:
        left_out["boosting"] = str(error)
        warnings.warn(f"Boosted trees are left out. {error}", stacklevel=5)
    n_classes = len(families.mixing.classes_)
    is_slow = n_classes > _MANY_CLASSES or len(families.sample) > _TRIAL_ROWS
    if is_slow and "kernel" not in left_out:
        reason = "On data of this size it is slow, and a trial showed no promise."
        left_out |= dict.fromkeys(_unpromising(families, left_out), reason)
    return left_out


def _unpromising(families: Families, left_out: dict[str, str]) -> list[str]:
    rng = np.random.RandomState(families.seed)
    few = families.take(np.sort(rng.permutation(len(families.sample))[:_TRIAL_ROWS]))
    splits = inner_folds(few.sample, few.mixing, N_FOLDS, rng, enough=1)
    labels = EStep(few.sample.take(splits[0][1]), few.mixing)

    def loss(member: Member) -> float:
        scores = member.attempt(splits)[0]
        return labels.mean_loss(labels.blend([scores]) * scores)

    linear = min(loss(few.linear(C)) for C in CS)
    trials = {
        name: few.kernel(name, median(factors), PILOT_LANDMARKS)
        for name, (_, factors) in KERNELS.items()
        if name not in left_out
    }
    trials = {name: each.with_params(alpha=ALPHA) for name, each in trials.items()}
    if len(few.mixing.classes_) > _MANY_CLASSES and "boosting" not in left_out:
        trials["boosting"] = few.trees("greedy").with_params(max_iter=_TRIAL_ROUNDS)
    return [name for name, member in trials.items() if loss(member) > linear]


def search(
    families: Families,
    left_out: dict[str, str],
    cv: Any,
    n_jobs: int | None,
    verbose: int,
) -> Found:
    """Try the members, and fit those that get a weight on all rows."""
    sample, mixing = families.sample, families.mixing
    n_folds = int(cv) if isinstance(cv, Integral) else 0
    rng = np.random.RandomState(families.seed)
    splits = inner_folds(sample, mixing, n_folds, rng, _ENOUGH_HELD_OUT)
    labels = _held_out_labels(sample, mixing, splits)
    if len(sample) < FEWEST_ROWS:
        member = families.linear(1.0)
        only = [Choice(1.0, member.scale, member.fit())]
        held_out = member.attempt(splits)[0]
        return Found([record(member, weight=1.0)], only, splits, labels, held_out)
    with tqdm(desc="WeakAutoClassifier", total=3, disable=not verbose) as bar:

        def each(
            function: Callable[..., Any], items: Iterable[Any], *more: Any
        ) -> list[Any]:
            done = Parallel(n_jobs)(delayed(function)(item, *more) for item in items)
            bar.update()
            return done

        names = [name for name in KERNELS if not {name, "kernel"} & set(left_out)]
        kernels = each(families.best_kernel, names)
        members = [member for member, _ in kernels] + list(map(families.linear, CS))
        if mixing.traits.has_sets:
            members.append(families.with_hedge("baseline", 1))
        if least := _least_unhedged(labels):
            members.append(families.with_hedge("likelihood", 0))
        if "boosting" not in left_out:
            members += map(families.trees, TREES)
        scores, rounds = zip(*each(Member.attempt, members, splits), strict=True)
        members = list(map(_with_rounds, members, rounds))
        records, weights = _judge(members, scores, labels, least)
        chosen = np.flatnonzero(weights) if weights.any() else np.zeros(1, int)
        fits = [kernels[i][1] for i in chosen if i < len(kernels)]
        fits += each(Member.fit, [members[i] for i in chosen[len(fits) :]])
    pairs = zip(chosen, fits, strict=True)
    blend = [Choice(weights[i], members[i].scale, fit) for i, fit in pairs]
    return Found(records, blend, splits, labels, np.tensordot(weights, scores, 1))


def _held_out_labels(sample: Sample, mixing: MixingModel, splits: Splits) -> EStep:
    """Return the test rows. One whose classes its fold never trained on has no weight.

    Every model misses such a row, which says nothing of a fit on all rows.
    """
    named = sample.by_row(lambda y, _: mixing.agreement(y)) > 0
    is_fair = [named[test] @ named[train].any(axis=0) for train, test in splits]
    held = sample.take(np.concatenate([test for _, test in splits]))
    return EStep(held.reweighted(np.concatenate(is_fair)), mixing)


def _least_unhedged(labels: EStep) -> float:
    """Return the least weight of a model of the plain likelihood, or 0 to try none.

    Among classes that a hedge leaves level, any weight lets that model choose. It is
    the more to be believed, the more rows have one class.
    """
    is_single = np.count_nonzero(labels.rows, axis=1) == 1
    share = labels.weight @ is_single / max(labels.weight.sum(), 1e-300)
    is_tried = labels.mixing.traits.hedge and share**4 >= NEGLIGIBLE / 2
    return float(share**4) if is_tried else 0


def _with_rounds(member: Member, n_iter: int) -> Member:
    """Give trees their longest run in any fold, as all rows bear more."""
    if member.family != "boosting":
        return member
    member = member.with_params(max_iter=n_iter, early_stopping=False)
    return replace(member, settings=member.settings | {"n_iter": n_iter})


def record(member: Member, **measures: float) -> dict[str, Any]:
    """Return a row of the leaderboard."""
    unfitted = member.scale, clone(member.estimator)
    described = {"family": member.family, "settings": member.settings}
    return described | {"member": unfitted} | measures


def measure(labels: EStep, scores: Array) -> dict[str, float]:
    """Return the leaderboard's figures for held-out scores."""
    sample = labels.sample
    best = sample.labels.classes[scores.argmax(axis=1)]
    tally = tally_covering(labels.mixing, sample.labels, best, sample.weight, best)
    rate = tally[0] / tally[1] if tally[1] else np.nan
    return {"log_loss": labels.mean_loss(scores), "covering_rate": rate}


def _judge(
    members: list[Member], scores: Any, labels: EStep, least: float
) -> tuple[list[dict[str, Any]], Array]:
    """Score the members on held-out rows, and weigh them."""
    alone = [measure(labels, labels.blend([each]) * each) for each in scores]
    # Without a hedge the baseline is only shown.
    is_doubted = labels.mixing.traits.hedge > 0
    chosen = [i for i, m in enumerate(members) if is_doubted or m.family != "baseline"]
    bounds = np.array([least * (member.family == "likelihood") for member in members])

    def weigh(chosen: list[int]) -> Array:
        weights = np.zeros(len(members))
        weights[chosen] = labels.blend([scores[i] for i in chosen], bounds[chosen])
        return weights

    weights = weigh(chosen)
    is_kept = (weights >= NEGLIGIBLE * weights.max()) | (bounds > 0)
    weights = weigh([i for i in chosen if is_kept[i]])
    blend = {"family": "blend", "settings": {}} | measure(
        labels, np.tensordot(weights, scores, 1)
    )
    rows = zip(members, weights.tolist(), alone, strict=True)
    return [
        blend,
        *(record(m, weight=w, **measures) for m, w, measures in rows),
    ], weights
