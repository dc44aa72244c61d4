"""Reading a journal, which another process may be writing."""

import codecs
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from probeselect.journal import entries
from probeselect.journal.entries import ASK, EVALUATION, Ask, Entry, Header, Note, Start
from probeselect.journal.notes import read_note
from probeselect.problem.evaluation import Evaluation
from probeselect.run.memo import Memo

# Version 1 is version 2 without notes or further outputs, and with only plain ranges for variables.
READABLE = (1, 2)
# This much of a file shows whether it is a journal, however long its first line is.
GLANCE_BYTES = 4096
_OPENING = f'{{"format":"{entries.FORMAT}"'.encode()


class Contents:
    """A journal's header and notes. Its evaluations are read from the file each time.

    `size` is how many of its bytes they take: a torn last line is left out. `start` is the last
    `Start`, which stands on line `start_line` with the notes of `memo_at_start` above it and
    `since_start` evaluations below. `budget` is that of the last `Ask`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.header: Header | None = None
        self.start: Start | None = None
        self.size = self.start_line = self.since_start = self.budget = 0
        self.memo, self.memo_at_start = Memo(), Memo()
        with path.open("rb") as file:
            _check_opening(path, _bare(file.read(GLANCE_BYTES)), torn=not file.read(1))
            file.seek(0)
            self._last_ask = b""
            for number, raw in enumerate(file, 1):
                # Writing ends a line with its newline, so only a line without one can be torn.
                line, torn = _bare(raw), not raw.endswith(b"\n")
                if line and not self._take(number, line, torn):
                    break
                self.size += len(raw)
                if torn:
                    break

    def evaluations(self, stop_line: int | None = None) -> Iterator[Evaluation]:
        """In the order in which they took effect. They are written in that of their arrival."""
        held: list[Evaluation] = []
        ordered = False
        for entry in self._distinct(stop_line):
            if isinstance(entry, Ask):
                yield from sorted(held, key=attrgetter("number"))
                held, ordered = [], entry.ordered
            elif ordered:
                held.append(entry)
            else:
                yield entry
        yield from sorted(held, key=attrgetter("number"))

    def calls(self) -> Iterator[Entry]:
        """The asks and evaluations since the last start."""
        for number, line in self._lines():
            if number > self.start_line and line.startswith((EVALUATION, ASK)):
                yield self._decode(number, line)

    def _distinct(self, stop_line: int | None) -> Iterator[Ask | Evaluation]:
        """Asks and evaluations. One that stands twice, as after joining two copies, is one."""
        seen: set[int] = set()
        ask_line, ask = b"", None
        for number, line in self._lines():
            if number == stop_line:
                return
            if line.startswith(ASK):
                # Most asks are the same as the last.
                ask_line, ask = line, ask if line == ask_line else self._decode(number, line)
                assert isinstance(ask, Ask)
                yield ask
            elif line.startswith(EVALUATION):
                entry = self._decode(number, line)
                assert isinstance(entry, Evaluation)
                if (key := hash((entry.number, entry.row))) not in seen:
                    seen.add(key)
                    yield entry

    def _take(self, number: int, line: bytes, torn: bool) -> bool:
        """Returns whether the line is whole."""
        if self.header is None:
            self.header = _read_header(self.path, line, torn)
            return self.header is not None
        if line == self._last_ask:
            pass
        elif not entries.is_sound(line):
            if torn:
                return False
            raise self._damaged(number)
        elif line.startswith(EVALUATION):
            self.since_start += 1
            if self.memo.out:
                self.memo.out.pop(int(line[len(EVALUATION) : line.index(b",")]), None)
        else:
            self._take_rare(number, line)
            return True
        self.memo.ending = ""
        return True

    def _take_rare(self, number: int, line: bytes) -> None:
        entry, memo = self._decode(number, line), self.memo
        if isinstance(entry, Note):
            read_note(memo, entry, self._dimension)
        elif isinstance(entry, Ask):
            self._last_ask, self.budget, memo.ending = line, entry.budget, ""
        elif isinstance(entry, Start):
            self.start, self.start_line, self.since_start = entry, number, 0
            self.memo_at_start = memo
            self.memo = replace(memo, decisions=[*memo.decisions], ends=[*memo.ends], out={})

    @property
    def _dimension(self) -> int:
        return len(self.header.variables) if self.header else 0

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        """Those that were checked, and none that have been written since."""
        left = self.size
        with self.path.open("rb") as file:
            for number, raw in enumerate(file, 1):
                if left <= 0:
                    return
                left -= len(raw)
                yield number, _bare(raw)

    def _decode(self, number: int, line: bytes) -> Entry:
        try:
            return entries.decode(line, self._dimension)
        except ValueError, KeyError, TypeError:
            raise self._damaged(number) from None

    def _damaged(self, number: int) -> ValueError:
        return ValueError(
            f"line {number} of the journal {self.path} was damaged or edited, so it fails its "
            "checksum. Delete that line to carry on with all the other evaluations."
        )


def is_journal(path: Path) -> bool:
    with path.open("rb") as file:
        return _bare(file.read(GLANCE_BYTES)).startswith(_OPENING)


def _bare(line: bytes) -> bytes:
    return line.removeprefix(codecs.BOM_UTF8).strip()


def _check_opening(path: Path, text: bytes, torn: bool) -> None:
    if not (text.startswith(_OPENING) or (torn and _OPENING.startswith(text))):
        raise ValueError(
            f"{path} does not begin as a probeselect journal does, in UTF-8, and was left as it "
            "is. Check the path. If this is a journal that was edited, restore it."
        )


def _read_header(path: Path, line: bytes, torn: bool) -> Header | None:
    _check_opening(path, line, torn)
    try:
        fields = entries.fields_of(line) if entries.is_sound(line) else {}
        version = fields["version"]
        if version in READABLE:
            return Header(*(fields[name] for name in Header._fields))
    except ValueError, KeyError:
        # A torn header has no evaluations after it, but a file that lost its newlines has.
        if torn and entries.CHECKSUM not in line[: -entries.ENDING_BYTES]:
            return None
        raise ValueError(
            f"the first line of the journal {path} was damaged or edited, or its line breaks were "
            "changed. Restore it, or copy that line from a new journal of the same problem."
        ) from None
    raise ValueError(
        f"the journal {path} has format version {version}, and this release reads up to "
        f"{READABLE[-1]}. Upgrade probeselect."
    )
