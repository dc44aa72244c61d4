"""The setting `textbook`, which builds a solver's textbook form in its place."""

from typing import Any, ClassVar

import numpy as np

from probeselect.solvers.generational import Generational
from probeselect.solvers.protocol import Region


class Successor(Generational):
    """A class rather than a function, since a benchmark takes any function for a whole peer."""

    textbook_form: ClassVar[type[Generational]]

    def __new__(cls, *arguments: Any, textbook: bool = False, **settings: Any) -> Any:
        return cls.textbook_form(*arguments, **settings) if textbook else super().__new__(cls)

    def __init__(self, region: Region, rng: np.random.Generator, **settings: Any) -> None:
        settings.pop("textbook", None)
        super().__init__(region, rng, **settings)
