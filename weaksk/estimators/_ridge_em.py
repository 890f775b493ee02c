"""EM with ridge regression as the M step, and left-out predictions in the E step.

No row can bias its own posterior, and that takes no refit.
"""

from collections.abc import Callable
from statistics import median_low
from typing import Any, NamedTuple

from weaksk._fit._em import ROUND_TOL
from weaksk._fit._folds import refuse_lone_group
from weaksk._fit._posterior import EStep
from weaksk._fit._sample import Sample
from weaksk._fit._targets import FLOOR
from weaksk._models._ridge import Ridge
from weaksk._utils import Array, project_to_simplex, softmax
from weaksk._utils._em import MAX_ROUNDS, EMResult, run_em
from weaksk.mixing._base import MixingModel
from weaksk.mixing._departure import MOST_HEDGE

# Scores lie near 0 and 1, and want about this factor before the softmax.
_USUAL_POWER = 8
# The penalties that are tried, and the one that the walk starts from.
_ALPHAS = 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0
ALPHA = median_low(_ALPHAS)


class RidgeFit(NamedTuple):
    """A fit, and what it makes of rows that are left out."""

    alpha: float
    parameters: Array
    temperature: float
    loss: float
    mixing: MixingModel
    em: EMResult[Any]


class RidgeEM:
    """Fits to one sample, which share its Gram matrix."""

    def __init__(self, sample: Sample) -> None:
        refuse_lone_group(sample)
        self.sample, self.ridge = sample, Ridge(sample.X, sample.weight, sample.groups)

    def tune(self, mixing: MixingModel, on_step: Callable[[float], None]) -> RidgeFit:
        """Walk the penalty downhill in leave-one-out loss."""
        best = first = self.fit(mixing, ALPHA, on_step)
        start = _ALPHAS.index(ALPHA)
        for alphas in _ALPHAS[start + 1 :], _ALPHAS[start - 1 :: -1]:
            for alpha in alphas:
                trial = self.fit(mixing, alpha, on_step)
                if trial.loss >= best.loss:
                    break
                best = trial
            if best is not first:
                break
        return best

    def fit(
        self,
        mixing: MixingModel,
        alpha: float,
        on_step: Callable[[float], None] = lambda moved: None,
    ) -> RidgeFit:
        """Run EM at one penalty, from an even split of each label."""
        solve, labels, power = self.ridge.solver(alpha), EStep(self.sample, mixing), 1.0

        def m_step(posterior: Array) -> tuple[Array, ...]:
            nonlocal power
            parameters, left_out = solve(posterior)
            scores = _USUAL_POWER * left_out
            (power,) = labels.blend([scores], least=1 / _USUAL_POWER, start=power)
            return parameters, power * scores, left_out

        def e_step(model: tuple[Array, ...]) -> Array:
            # Ridge scores are probabilities already. Sharpening them speeds the plain
            # likelihood up, but would outrun a hedge, so it gives way as that grows.
            sharp, own = softmax(model[1]), project_to_simplex(model[2]) + FLOOR
            part = min(mixing.traits.hedge / MOST_HEDGE, 1)
            return labels.posterior(sharp + part * (own - sharp))

        def has_levelled() -> bool:
            """Whether the moves have stopped shrinking: left-out rows can cycle."""
            return max(moves) / 2 > moves[-1] > 0.9 * moves[-2:][0]

        def note(moved: float) -> None:
            moves.append(moved)
            on_step(moved)

        moves: list[float] = []
        em = run_em(
            m_step,
            e_step,
            labels.split,
            self.sample.weight,
            max_iter=MAX_ROUNDS,
            tol=ROUND_TOL,
            on_step=note,
            is_done=has_levelled,
        )
        parameters, scores, _ = em.model
        temperature, loss = float(1 / (_USUAL_POWER * power)), labels.mean_loss(scores)
        mixing = labels.adapted(softmax(scores))
        return RidgeFit(alpha, parameters, temperature, loss, mixing, em)
