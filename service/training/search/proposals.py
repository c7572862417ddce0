"""Optuna's tree-structured Parzen estimator, by ask and tell. Only a job that searches imports this module."""

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from service.training.search.parameters import Parameters
from service.training.search.scope import Range, Values

RANDOM_TRIALS = 7  # the first two batches, less the specification as given


class Proposer:
    def __init__(self, space: dict[str, Values], seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.CRITICAL)
        # The liar counts a proposal that is still running as a poor one, which keeps those of a batch apart.
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS, constant_liar=True)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)  # in memory
        self._space, self._distributions = space, {name: _distribution(values) for name, values in space.items()}
        self._running: list[optuna.Trial] = []

    def ask(self) -> Parameters:
        self._running.append(self._study.ask(self._distributions))
        drawn = self._running[-1].params
        return {
            name: drawn[name] if isinstance(values, Range) else values[drawn[name]]
            for name, values in self._space.items()
        }

    def tell(self, score: float | None) -> None:
        """For the oldest proposal that has no score. TPE ranks a pruned one last, but would ignore a failed one."""
        self._study.tell(self._running.pop(0), score, TrialState.PRUNED if score is None else TrialState.COMPLETE)


def _distribution(values: Values) -> BaseDistribution:
    if not isinstance(values, Range):
        # By position, since Optuna takes only scalars, and cannot tell the count 1 from the share 1.0.
        return CategoricalDistribution(range(len(values)))
    if values.is_whole:
        return IntDistribution(int(values.low), int(values.high), values.log)
    return FloatDistribution(values.low, values.high, values.log)
