"""The default selector as a sampler of Optuna's."""

import threading
from typing import Any

from probeselect.integrations.optuna_study import StudyRun
from probeselect.options import MAX_BUDGET, read_count, read_seed

try:
    from optuna.samplers import BaseSampler
except ModuleNotFoundError as error:
    raise ImportError("OptunaSampler needs Optuna: pip install 'probeselect[optuna]'") from error


class OptunaSampler(BaseSampler):  # type: ignore[misc]
    """For a study of one objective. `budget` is how many trials the study is to have in all.

    It learns from every finished trial in the study's storage, whoever ran it. A study that goes
    past its budget is planned as one of twice that, and so on.

    Examples
    --------
    >>> import optuna
    >>> study = optuna.create_study(sampler=OptunaSampler(budget=30, seed=1))
    >>> study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 2) ** 2, n_trials=30)
    >>> round(study.best_params["x"], 3)
    2.0
    """

    def __init__(self, budget: float = 100, seed: int | None = None) -> None:
        self._budget, self._seed = read_count("budget", budget, MAX_BUDGET), read_seed(seed)
        self._runs: dict[str, StudyRun] = {}
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def before_trial(self, study: Any, trial: Any) -> None:
        with self._lock:
            run = self._runs.get(study.study_name)
            # A study may be deleted, and begun again under its name.
            if run is None or run.has_finished(trial.number):
                run = self._runs[study.study_name] = StudyRun(self._budget, self._seed)
            run.begin(trial.number)

    def infer_relative_search_space(self, study: Any, trial: Any) -> dict[str, Any]:
        if len(study.directions) > 1:
            raise ValueError(
                f"OptunaSampler takes one objective, and this study has {len(study.directions)}. "
                "Combine them into one, or use a sampler such as NSGAIISampler."
            )
        return {}

    def sample_relative(self, study: Any, trial: Any, search_space: Any) -> dict[str, Any]:
        """Optuna's joint sampling allows no change of a range, so a point is given out by parts."""
        return {}

    def sample_independent(
        self, study: Any, trial: Any, param_name: str, param_distribution: Any
    ) -> Any:
        # Under Hyperband a sampler is shown one bracket of the study, but it is all one search.
        whole = getattr(study, "_study", study)
        with self._lock:
            run = self._runs.setdefault(study.study_name, StudyRun(self._budget, self._seed))
            number = run.suggest(whole, trial.number, param_name, param_distribution)
        return param_distribution.to_external_repr(number)
