"""A private likeness of the current folder, in which relative paths still work."""

import os
import shutil
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path

from probeselect.cli.program.process import writing_program

# These bound the cost to about a tenth of a second an evaluation. The rest is linked.
COPIED_BYTES = 16 * 2**20
COPIED_ENTRIES = 500

Stamp = tuple[int, int] | None


def mirror(
    source: Path, target: Path, needed: Collection[Path], left_out: Callable[[Path], bool]
) -> dict[Path, Stamp]:
    """Give `target` all that `source` has, and return the files that are only linked.

    Files are copied where that is cheap: through a link, a program would overwrite the scratch
    files of a run by hand, and workers would read each other's. The `needed` folders, which are
    relative, are made in any case.
    """
    files, linked = [], []
    room, waiting = COPIED_ENTRIES, deque([Path()])
    while waiting:
        folder = waiting.popleft()
        entries = _listed(source / folder, None if folder in needed else room)
        if entries is None:
            linked.append(folder)
            continue
        (target / folder).mkdir(exist_ok=True)
        kept = [entry for entry in entries if not left_out(source / folder / entry.name)]
        room = max(0, room - len(kept))
        for entry in kept:
            path = folder / entry.name
            own_folder = entry.is_dir(follow_symlinks=False) and not entry.name.startswith(".")
            if own_folder or path in needed:
                waiting.append(path)
            elif entry.is_file(follow_symlinks=False) and os.access(entry, os.R_OK):
                files.append(path)
            else:
                linked.append(path)
    for folder in needed:
        (target / folder).mkdir(parents=True, exist_ok=True)
    linked += _copy_smallest(files, source, target)
    for path in linked:
        (target / path).symlink_to(source / path)
    return {source / path: stamp(source / path) for path in linked if (source / path).is_file()}


def stamp(path: Path) -> Stamp:
    """It changes when the file is written."""
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None


def _listed(folder: Path, most: int | None) -> list[os.DirEntry[str]] | None:
    """Its entries, unless there are more than `most` or they cannot be read."""
    try:
        with os.scandir(folder) as listing:
            entries = list(islice(listing, None if most is None else most + 1))
    except OSError:
        if most is None:
            raise
        return None
    return entries if most is None or len(entries) <= most else None


def _copy_smallest(files: list[Path], source: Path, target: Path) -> list[Path]:
    """Returns those for which there was no room."""
    sizes = {path: found[0] for path in files if (found := stamp(source / path))}
    room, rest = COPIED_BYTES, []
    for path in sorted(sizes, key=sizes.__getitem__):
        room -= sizes[path]
        if room < 0:
            rest.append(path)
            continue
        # An editor's temporary file may be gone already.
        with suppress(FileNotFoundError), writing_program(os.access(source / path, os.X_OK)):
            shutil.copy2(source / path, target / path)
    return rest
