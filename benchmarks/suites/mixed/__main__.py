"""Search for the least errors of the scikit-learn tasks, and store any that improve."""

import argparse
import json

import numpy as np
from scipy.optimize import differential_evolution

from probeselect.benchmarks.problem import Problem
from probeselect.benchmarks.suites.mixed.learners import BEST_KNOWN, SPLITS, TASKS, references
from probeselect.benchmarks.suites.mixed.stretched import gap_of

FORMAT_VERSION = 1
MEMBERS, GENERATIONS = 5, 35  # members for each variable: about a thousand evaluations in all


def least(problem: Problem, seed: int) -> float:
    space = problem.space()
    region = space.region(np.random.default_rng(seed))

    def error(z: np.ndarray) -> float:
        return float(problem.objective(space.to_points(space.to_rows(z[None]))[0]))

    box = np.column_stack([region.lower, region.upper])
    settings = {"popsize": MEMBERS, "maxiter": GENERATIONS, "tol": 0, "polish": False}
    return float(differential_evolution(error, box, rng=seed, **settings).fun)


def main() -> None:
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="another seed searches elsewhere")
    seed, records = parser.parse_args().seed, dict(references())
    for task in TASKS:
        for split in range(SPLITS):
            key, problem = f"{task.__name__}/{split}", task(split)
            value = min(least(problem, seed), records.get(key, {}).get("value", np.inf))
            gap = gap_of(problem.objective, problem.bounds, value)
            records[key] = {"value": value, "gap": gap}
            print(key, records[key])
    BEST_KNOWN.write_text(json.dumps({"version": FORMAT_VERSION, "problems": records}, indent=1))


if __name__ == "__main__":
    main()
