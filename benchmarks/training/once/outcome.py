"""What training returns, and how it reads in a terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from probeselect.benchmarks.training.failures import failure_lines
from probeselect.benchmarks.training.once.validation import Validation
from probeselect.models.once import DecideOnce

_TOO_FEW = {"instances": "two or more instances of a family", "families": "two or more families"}


@dataclass(frozen=True)
class Training:
    """A trained selector and its validation. Printing it gives a summary.

    Attributes
    ----------
    selector
        Pass it to `solve`, or `save` it.
    validation
        Figures for held-out `"instances"` and `"families"`, where there were enough to hold out.
    alone
        Each solver's mean score on the training problems, with the whole budget.
    failures
        A line for each run that crashed, and each problem that was left out.
    """

    selector: DecideOnce
    validation: Mapping[str, Validation]
    alone: Mapping[str, float]
    failures: Sequence[str]

    def __str__(self) -> str:
        scores = ", ".join(f"{name} {score:.3f}" for name, score in self.alone.items())
        about = self.selector.training
        lines = [f"Trained on {about['problems']} problems. Each solver alone scores: {scores}."]
        if self.validation:
            lines += ["", self._table()]
        lines += ["", *map(self._verdict, _TOO_FEW)]
        return "\n".join([*lines, *failure_lines(self.failures)])

    def _table(self) -> str:
        import pandas as pd

        columns = {
            f"held-out {kind}": {
                "selector's score": f"{found.selector:.3f}",
                "single best solver's": f"{found.single_best:.3f}",
                "oracle's": f"{found.oracle:.3f}",
                "gain": f"{found.gain:+.3f}",
                "its 95% interval": f"{found.low:+.3f} to {found.high:+.3f}",
                "accuracy": f"{found.accuracy:.0%}",
                "single best's accuracy": f"{found.constant_accuracy:.0%}",
                **{f"chose {name}": f"{share:.0%}" for name, share in found.chosen.items()},
            }
            for kind, found in self.validation.items()
        }
        return str(pd.DataFrame(columns).to_string())

    def _verdict(self, kind: str) -> str:
        found = self.validation.get(kind)
        if found is None:
            return f"Not validated on held-out {kind}: that takes {_TOO_FEW[kind]}."
        verdict = "better" if found.better else "WORSE" if found.high < 0 else "NO BETTER"
        best = found.best_solver
        return (
            f"On held-out {kind}, the selector is {verdict} than the single best solver ({best})."
        )
