"""Loading a selector, by name or from a file."""

import os
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from probeselect.models.adaptive.selector import SCHEDULE, Adaptive
from probeselect.models.archive import Archive, Factories, Refused
from probeselect.models.once import DecideOnce
from probeselect.models.selector import Member, Selector

# Each but the schedule has its file in shipped/.
SHIPPED = ("default", "schedule", "classic", "paper")
# Each "kind" of metadata, and what builds it from (archive, portfolio, trusted).
_KINDS: dict[str, Callable[[Archive, Mapping[str, Member], bool], Selector]] = {
    "once": DecideOnce.from_archive,
    "adaptive": Adaptive.from_archive,
}


def load_selector(
    name_or_path: str | os.PathLike[str], *, solvers: Factories | None = None, trusted: bool = False
) -> Selector:
    """Load a shipped selector, or a file that `train` wrote.

    Parameters
    ----------
    name_or_path
        A name in `SHIPPED`, or a file's path.
    solvers
        The class of each solver of your own that the file names.
    trusted
        Allow a pickled classifier. Loading one can run any code; other files run none.

    Raises
    ------
    ValueError
        If the file is missing, damaged, foreign, too large or from a later release.

    Examples
    --------
    >>> list(load_selector("classic").portfolio)
    ['cma', 'pso', 'de']
    """
    if isinstance(name_or_path, str) and name_or_path in SHIPPED:
        return SCHEDULE if name_or_path == "schedule" else _load_shipped(name_or_path)
    path = Path(name_or_path)
    if not path.is_file():
        close = get_close_matches(str(path).lower(), SHIPPED, n=1)
        raise ValueError(
            f"The selector {str(path)!r} is neither a file nor one of {', '.join(SHIPPED)}."
            + (f" Did you mean {close[0]!r}?" if close else "")
        )
    return _load_file(path, solvers or {}, trusted)


@cache
def _load_shipped(name: str) -> Selector:
    return _load_file(Path(__file__).parent / "shipped" / f"{name}.npz", {}, trusted=False)


def _load_file(path: Path, solvers: Factories, trusted: bool) -> Selector:
    try:
        archive = Archive.read(path)
        kind = archive.metadata["kind"]
        if kind not in _KINDS:
            raise Refused(f"this release has no selectors of kind {kind!r}. Upgrade probeselect.")
        return _KINDS[kind](archive, archive.portfolio(solvers), trusted)
    except (Refused, PermissionError) as error:
        raise ValueError(f"Cannot load the selector {path}: {error}") from None
    # zipfile, zlib, numpy and json each have their own ways to fail on damaged bytes.
    except Exception as error:
        raise ValueError(
            f"Cannot load the selector {path}: it is damaged, or not a selector file "
            f"({type(error).__name__}: {error})."
        ) from error
