"""What adaptive training returns, and how it reads in a terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from probeselect.benchmarks.training.adaptive.validation import Comparison
from probeselect.benchmarks.training.failures import failure_lines
from probeselect.models.adaptive.selector import Adaptive

HELD = {
    "instances": "{} held-out instances",
    "families": "{} problems of held-out families",
    "seeds": "new seeds of the same {} problems, as there are too few to hold any out",
}


@dataclass(frozen=True)
class AdaptiveTraining:
    """A trained selector and its validation. Printing it gives a summary.

    Attributes
    ----------
    selector
        Pass it to `solve`, or `save` it.
    learned
        Whether training gained more than chance would. If not, `selector` behaves as its base.
    validation
        Figures under one key, which says what was held out: `"instances"`, `"families"` or, with
        too few problems, only `"seeds"`. They are those of `selector`.
    alone
        Each solver's mean score alone, on a sample of the held-out problems.
    failures
        A line for each run that crashed.
    """

    selector: Adaptive
    learned: bool
    validation: Mapping[str, Comparison]
    alone: Mapping[str, float]
    failures: Sequence[str]

    def __str__(self) -> str:
        about = self.selector.about
        ((kind, found),) = self.validation.items()
        base, gain = about["base"], "{:+.3f} ({:+.3f} to {:+.3f})".format
        rounds = ", ".join(f"{name} {score:.3f}" for name, score in about["candidates"].items())
        lines = [
            f"Trained on {about['problems']} problems, with {about['runs']} runs.",
            f"Candidates scored: {rounds}.",
            "",
            f"Whole runs on {HELD[kind].format(found.cases)}, with 95% intervals:",
            f"  this selector: {found.selector:.3f}",
            f"  {base}: {found.base:.3f}, a gain of {gain(*found.over_base)}",
            f"  {found.best_solver}, the best single solver: {found.single_best:.3f}, a gain of "
            + gain(found.gain, found.low, found.high),
            "",
        ]
        if self.learned:
            lines += [f"The selector is {about['chosen']}, and is better than {base}."]
        else:
            missed = f" The best, {about['chosen']}, gained {gain(*about['lead'])}."
            lines += [
                f"Nothing was learned: no candidate was clearly better, so the selector behaves as "
                f"{base} does.{missed}"
            ]
        return "\n".join([*lines, *failure_lines(self.failures)])
