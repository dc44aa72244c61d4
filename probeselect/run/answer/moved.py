"""A repeat that was run at another point than the one asked for."""

from probeselect.problem.evaluation import ADDED, Evaluation
from probeselect.run.answer.referee import Referee


def take_moved_repeat(referee: Referee, evaluation: Evaluation) -> None:
    """It repeats the point where it landed, if that is on trial. Anywhere else it is a sample."""
    trials, row, best = referee.trials, evaluation.row, referee.best
    meant = trials.get(evaluation.asked)
    if meant and not (meant.sample or meant.repeats) and row not in trials:
        # A solver's estimate has never been run, so it is wherever it first lands.
        meant.row, trials[row] = row, meant
    landed = referee.trial(row, best) if best and best.row == row else trials.get(row)
    if meant and meant is not landed:
        meant.told += 1
    if landed and landed is not meant:
        landed.asked += 1
    referee.take(evaluation if landed else evaluation._replace(source=ADDED))
