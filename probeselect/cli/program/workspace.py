"""What an evaluation's own folder holds, and how the command's paths lead there."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from probeselect.cli.program.folders import FOLDER_NAME
from probeselect.cli.program.mirror import mirror, stamp
from probeselect.cli.program.process import writing_program
from probeselect.cli.program.template import Template

DEFAULT_PARENT = Path("evaluations")
TEMPLATE_SUFFIXES = (".template", ".tmpl", ".tpl")
# A path may stand alone, after an option's =, or inside the script of `sh -c`.
PATH_IN_WORD = re.compile(r"""[^\s='";|&<>(),]+""")
UPWARDS = re.compile(r"(\./)?(\.\./)+[^/]+")


class Workspace:
    """A copy of the current folder, with the templates filled in and no output file yet.

    `own_files` are those that the run itself writes, such as its journal.
    """

    def __init__(
        self,
        templates: Sequence[Template],
        output: Path | None,
        parent: Path,
        own_files: Iterable[Path] = (),
    ) -> None:
        self._here, self.parent = Path.cwd(), parent
        self.templates = list({t.path.resolve(): t for t in templates}.values())
        self.output = output and self._output(output)
        self.places = self._places()
        written = [*self.places, *filter(None, [self.output])]
        self._needed = {Path(), *(folder for path in written for folder in path.parents)}
        self._left_out = {self._here / path for path in written} | {p.resolve() for p in own_files}
        if all(FOLDER_NAME.fullmatch(path.name) for path in parent.glob("*")):
            self._left_out.add(parent.resolve())

    def __str__(self) -> str:
        """What a journal must know, besides the command."""
        parts = sorted(f"--template {t.path.name} [{t.digest}]" for t in self.templates)
        return " ".join([*parts, f"--output {self.output}"] if self.output else parts)

    @contextmanager
    def prepared(self, folder: Path, inputs: Mapping[Path, bytes]) -> Iterator[None]:
        """Fill a new folder, and afterwards see that nothing was written through a link."""
        shared = mirror(self._here, folder, self._needed, self._is_left_out)
        for place, template in self.places.items():
            with writing_program(bool(template.mode & 0o111)):
                (folder / place).write_bytes(inputs[template.path])
                (folder / place).chmod(template.mode)
        yield
        for path, before in shared.items():
            if stamp(path) != before:
                raise ValueError(
                    f"{path} changed during an evaluation. It is a link or too large to copy, so "
                    "all evaluations share it. Move it out of this folder, and run the same "
                    "command again"
                )

    def redirected(self, word: str) -> str:
        """A word of the command, with each path meaning what it meant in the current folder."""
        moved = PATH_IN_WORD.sub(lambda match: self._moved(match[0]), word)
        option, equals, path = word.rpartition("=")  # which may hold spaces
        return moved if moved != word else option + equals + self._moved(path)

    def _moved(self, path: str) -> str:
        upwards = UPWARDS.match(path)
        if not (upwards or path.startswith("/")):
            return path
        real = Path(os.path.realpath(path))
        if self.output and real == self._here / self.output:
            return f"./{self.output}"
        for place, template in self.places.items():
            if real == template.path.resolve():
                return f"./{place}"
        if upwards and os.path.lexists(upwards[0]):
            return f"{os.path.relpath(self._here, self.parent.resolve() / 'folder')}/{path}"
        return path

    def _is_left_out(self, path: Path) -> bool:
        return path in self._left_out or bool(FOLDER_NAME.fullmatch(path.name))

    def _inside(self, path: Path) -> Path | None:
        """Its place within the current folder, if it has one."""
        for full in (Path(os.path.normpath(self._here / path)), path.parent.resolve() / path.name):
            if self._here in full.parents:
                return full.relative_to(self._here)
        return None

    def _output(self, path: Path) -> Path:
        place = self._inside(path)
        if place is None or path.is_dir():
            raise ValueError(
                f"--output {path} must be a file within the current folder, such as result.txt, "
                "so that each evaluation can write its own"
            )
        return place

    def _places(self) -> dict[Path, Template]:
        """A template stands at its own path, and under each shorter name that is free."""
        places: dict[Path, Template] = {}
        for template in self.templates:
            place = self._inside(template.path) or Path(template.path.name)
            if place in places:
                raise ValueError(
                    f"the templates {places[place].path} and {template.path} would both be "
                    f"written as {place}: rename one"
                )
            if place == self.output:
                raise ValueError(
                    f"--output {place} is a template too, so an input could pass for the value: "
                    "have the program write to another file"
                )
            places[place] = template
        aliases = [(name, t) for place, t in places.items() for name in _shorter(place)]
        uses = Counter([*places, self.output, *(name for name, _ in aliases)])
        return places | {name: t for name, t in aliases if uses[name] == 1 and not name.is_dir()}


def _shorter(place: Path) -> set[Path]:
    """The other names by which a program may look for `decks/input.dat.tmpl`."""
    stripped = place.with_suffix("") if place.suffix.lower() in TEMPLATE_SUFFIXES else place
    return {stripped, Path(stripped.name), Path(place.name)} - {place}
