"""Fit an epidemic model to simulated counts of infected people."""

import numpy as np
from scipy.integrate import odeint

from probeselect import Outputs, Real, solve

DAYS = np.arange(0, 60, 2)
PEOPLE = 10_000
TRUTH = {"infection": 0.45, "recovery": 0.12, "first_cases": 4.0}


def infected(rates):
    def change(state, day):
        susceptible, ill = state
        new = rates["infection"] * susceptible * ill / PEOPLE
        return [-new, new - rates["recovery"] * ill]

    start = [PEOPLE - rates["first_cases"], rates["first_cases"]]
    return odeint(change, start, DAYS, rtol=1e-10, atol=1e-10)[:, 1]


observed = np.random.default_rng(0).poisson(infected(TRUTH))


def misfit(rates):
    """Square roots give counts of every size the same variance."""
    return Outputs(residuals=np.sqrt(np.abs(infected(rates))) - np.sqrt(observed))


space = {
    "infection": Real(0.01, 10, log=True),
    "recovery": Real(0.01, 10, log=True),
    "first_cases": Real(0.1, 100, log=True),
}
result = solve(misfit, 100, space, seed=1)
for name, value in result.x.items():
    print(f"{name}: {value:.3f} (true {TRUTH[name]})")
print(result.explain())
