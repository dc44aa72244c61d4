"""What `benchmark` returns."""

from probeselect.benchmarks.comparing.scoreboard import Scoreboard
from probeselect.benchmarks.comparing.tables import as_text


class Results(Scoreboard):
    """A `Scoreboard` that prints as the table which the command shows."""

    def __repr__(self) -> str:
        return as_text(self)
