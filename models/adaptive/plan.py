"""The default portfolio, and the fixed schedule that the default selector starts from."""

from probeselect.models.adaptive.excursion import Excursion
from probeselect.models.adaptive.schedule import Schedule, Slot, Variation
from probeselect.models.selector import ELSEWHERE, FROM_BEST, Member

ANYWHERE = (ELSEWHERE, FROM_BEST)
# Most goes to the two broadest solvers, bfgs and lqcma. Patience is about the length of a search.
SLOTS = {
    "line": Slot(share=0.3, patience=200),
    "trust": Slot(share=1.5, patience=35, tenure=0.2, quota=300, starts=ANYWHERE),
    "bfgs": Slot(share=3.0, patience=100, tenure=0.5, starts=(ELSEWHERE,)),
    "lqcma": Slot(share=2.5, patience=300, tenure=1.0, quota=1000, starts=ANYWHERE),
    "local-cma": Slot(share=0.3, patience=150, tenure=0.5, quota=200),
    "hop": Slot(share=1.0, patience=60),
    "multistart": Slot(share=0.0, patience=20, quota=400),
    "nelder-mead": Slot(share=0.6, patience=80),
    # Its crowd is sized to all the budget that is left, and gains nothing unless it finishes.
    "cma": Slot(share=1.0, patience=800, tenure=1.0),
    "pso": Slot(share=1.0, patience=60),
    "model": Slot(share=0.0, patience=50, tenure=0.5, quota=1000, offered=1000),
    "noisy-trust": Slot(share=1.0, patience=300, tenure=1.0),
    "noisy-cma": Slot(share=1.0, patience=300, tenure=1.0),
    "gp": Slot(share=2.0, patience=10, quota=300, offered=400),
    "mixed-cma": Slot(share=5.0, patience=100, tenure=1.0),
    # The centre is often a saddle, so it must beat a first descent to be taken up.
    "centre": Slot(share=0.0, patience=0, due=20),
}
VARIATIONS = {
    # A trust region makes use of any number of points a round, and gets far in few rounds.
    "parallel": Variation(("line", "trust", "bfgs", "lqcma")),
    # It also learns from every value as it comes, where a gradient waits for the slowest.
    "staggered": Variation(("trust", "line"), {"trust": 6.0, "bfgs": 1.0, "hop": 0.5}),
    # Only the model of every output knows the constraints, where the others are merely moved.
    "constrained": Variation(("model", "line", "bfgs", "lqcma"), {"model": 3.0}),
    # A trust region's points lie far enough apart to ignore slight noise until the very end, where
    # finite differences have nothing to add.
    "rough": Variation(
        ("trust", "noisy-trust", "line", "multistart", "bfgs", "lqcma"),
        {"noisy-trust": 40.0, "noisy-cma": 10.0, "bfgs": 1.0},
    ),
    # Only regression and averaging get below the noise, so others join only the longest runs. The
    # regression restarts by itself, and leaves CMA-ES long runs and many variables.
    "loud": Variation(("noisy-trust",), {"noisy-trust": 4000.0, "noisy-cma": 200.0}),
    # The integers are settled first, since a descent of the reals is lost when they change. Others'
    # searches are kept short, as their integers freeze once their steps have shrunk.
    "integer": Variation(
        ("gp",),
        shares={"gp": 10.0, "bfgs": 1.0, "trust": 0.3, "hop": 0.3},
        patience={"gp": 30.0, "lqcma": 20.0, "bfgs": 20.0, "trust": 10.0, "cma": 50.0},
        finishers=("bfgs", "trust"),
    ),
    # A descent on a model of every output costs so little that restarts are a global search too.
    "outputs": Variation(("model",), {"model": 20.0}),
    # Categories have no slopes to model, so they are chosen first whatever the outputs are.
    "categorical": Variation(("gp",), patience={"model": 20.0}),
    # Nor have switches, among which a descent ends as soon as no single flip gains.
    "binary": Variation(("gp",), {"model": 2.0}),
}
# Short descents find more basins than the Gaussian process, whose points are starts for them.
# Hops take over where there are too many variables for either.
EXCURSION = Excursion(
    descents=("trust", "bfgs"),
    opening=("line",),
    shares={"gp": 0.3, "multistart": 1.0, "hop": 0.25},
    patience={"gp": 4.0},
    longest=40,
    barred=("parallel", "constrained", "loud", "integer", "outputs"),
)
# Small populations are the surrogate's job; plain CMA-ES is here to be large and cheap.
# Short descents and the searches of mixed spaces leave the last digits to the local solvers.
SETTINGS: dict[str, dict[str, float]] = {
    "cma": {"crowd": 4},
    "gp": {"precision": 1e-7, "integer_precision": 1e-3},
    "multistart": {"precision": 1e-2},
    "mixed-cma": {"precision": 1e-4},
}
PORTFOLIO = {name: Member(SETTINGS.get(name, {})) for name in SLOTS}
OPENING = ("trust", "line", "bfgs", "multistart", "lqcma")
PLAN = Schedule(OPENING, SLOTS, VARIATIONS, shortest_turn=2, excursion=EXCURSION)
