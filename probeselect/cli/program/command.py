"""An external program's command line, with a `{name}` for each variable."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from probeselect.cli.program.spelling import as_argument
from probeselect.cli.program.workspace import Workspace
from probeselect.cli.space_file import NAME
from probeselect.options import unknown
from probeselect.problem.space.choices import as_text

# Other braces, as in JSON or awk, are left alone.
PLACEHOLDER = re.compile(rf"\{{(?P<literal>\{{{NAME}\}})\}}|\{{(?P<name>{NAME})\}}")
SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish")


class Command:
    """Checked when it is made, so that a slip costs no evaluation."""

    def __init__(
        self, words: Sequence[str], names: Sequence[str], workspace: Workspace | None = None
    ) -> None:
        self.workspace = workspace
        self._typed = list(words)
        self._words = list(map(workspace.redirected, words) if workspace else words)
        places = workspace.places if workspace else {}
        used = [m["name"] for word in words for m in PLACEHOLDER.finditer(word) if m["name"]]
        for name in used:
            if name not in names:
                raise ValueError(
                    f"the command has the {unknown('placeholder', name, names)}. "
                    f"To pass the braces themselves, write {{{{{name}}}}}"
                )
        for name in names:
            if name not in used and not any(name in t.names for t in places.values()):
                raise ValueError(
                    f"the command never uses variable {name!r}, and no --template does: add "
                    f"{{{name}}} in single braces, with no $ before it, or take the variable out "
                    "of the space file"
                )
        template = places.get(Path(self._words[0])) if os.sep in self._words[0] else None
        _check_runnable(str(template.path.absolute()) if template else words[0])

    def __str__(self) -> str:
        return f"{shlex.join(self._typed)} {self.workspace or ''}".strip()

    def at(self, point: Mapping[str, Any]) -> list[str]:
        """The words to run for a point."""
        return [
            PLACEHOLDER.sub(lambda m: m["literal"] or as_argument(point[m["name"]]), word)
            for word in self._words
        ]


def check_scripts(words: Sequence[str], variables: Mapping[str, Any]) -> None:
    """A choice that is written into a shell's script must stay text there."""
    for index, (option, script) in enumerate(pairwise(words)):
        if re.fullmatch("-[a-z]*c", option) and any(Path(w).name in SHELLS for w in words[:index]):
            for name in (match["name"] for match in PLACEHOLDER.finditer(script)):
                for text in map(as_text, getattr(variables.get(name), "choices", ())):
                    if not re.fullmatch(r"[\w@%+=:,./-]+", text):
                        raise ValueError(
                            f"the shell would not read the choice {text!r} as one word of text. "
                            f"Pass it after the script: sh -c '... \"$1\"' sh {{{name}}}"
                        )


def _check_runnable(program: str) -> None:
    if shutil.which(program):
        return
    if shutil.which(f"./{program}"):
        remedy = f"write ./{program} for the one in this folder"
    elif Path(program).is_file():
        remedy = "it is not executable; use chmod +x, or put its interpreter first"
    elif re.search(r"[\s=]", program):
        remedy = "no shell reads the command, so give its words apart, or start with sh -c"
    else:
        remedy = "there is no such program"
    raise ValueError(f"cannot run {program!r}: {remedy}")
