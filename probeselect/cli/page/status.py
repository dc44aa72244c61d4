"""Whether a run is over. Only taking its lock could tell a live one from a killed one."""

from probeselect.journal.looking import Sighting


def status(sighting: Sighting) -> str:
    if sighting.closed:
        return "Finished" if sighting.result.nfev >= sighting.budget else "Ended"
    return "Running, unless it was killed" if sighting.locked else "Unfinished"
