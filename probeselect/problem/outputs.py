"""What an objective returns when it has more to say than one number."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Outputs:
    """The results of one evaluation.

    Attributes
    ----------
    fun
        The value. Leave it out if there are residuals.
    residuals
        The misfits of a model, whose sum of squares is the value.
    constraints, equalities
        Numbers that must be 0 or less, and numbers that must be 0.
    info
        Anything else, by name. It is recorded, and never read.
    """

    fun: float | None = None
    _: KW_ONLY
    residuals: ArrayLike | None = None
    constraints: ArrayLike | None = None
    equalities: ArrayLike | None = None
    info: Mapping[str, Any] | None = None
