"""The default portfolio, and the fixed schedule that the default selector starts from."""

from probeselect.models.adaptive.schedule import Schedule, Slot
from probeselect.models.adaptive.selector import Adaptive
from probeselect.models.selector import Member

SLOTS = {
    "line": Slot(share=0.3, patience=200),
    "trust": Slot(
        share=1.5, patience=35, tenure=0.2, largest=20, quota=400, setup=2.5, sequential=True
    ),
    "bfgs": Slot(share=3.0, patience=100, tenure=0.5, setup=2.5),
    "lqcma": Slot(share=4.0, patience=300, tenure=1.0),
    "local-cma": Slot(share=0.3, patience=150, tenure=0.5, largest=100, quota=600),
    "hop": Slot(share=1.0, patience=60, setup=2.5),
    "nelder-mead": Slot(share=0.6, patience=80, largest=10, sequential=True),
    "cma": Slot(share=0.3, patience=300, tenure=1.0),
    "de": Slot(share=0.0, patience=100),
    "pso": Slot(share=0.0, patience=100),
}
# Small populations are the surrogate's job; plain CMA-ES is here to be large and cheap.
PORTFOLIO = {name: Member({"crowd": 4} if name == "cma" else {}) for name in SLOTS}
SCHEDULE = Adaptive(PORTFOLIO, Schedule(("line", "bfgs", "lqcma"), SLOTS))
