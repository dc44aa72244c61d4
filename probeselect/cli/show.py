"""`probeselect show`: the state of a run, finished or not, from its journal."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from probeselect.cli.output import as_text, write_stdout
from probeselect.cli.page.failures import failure_kinds
from probeselect.cli.page.status import status
from probeselect.journal.contents import is_journal
from probeselect.journal.looking import Sighting, look
from probeselect.results.display import printable

# The text has room for this many kinds of failure, and characters of each.
SHOWN_FAILURES, SHOWN_TEXT = 3, 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("journal", type=Path, help="a run's checkpoint, which is only read")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a page with charts")


def run(arguments: argparse.Namespace) -> int:
    journal, page = arguments.journal, arguments.html
    if not journal.is_file():
        raise ValueError(
            f"{journal} is not a file. Give the path that the run has as its checkpoint."
        )
    if page and page.is_file() and (page.samefile(journal) or is_journal(page)):
        raise ValueError(f"--html would overwrite the journal {page}")
    sighting = look(journal)
    if page:
        from probeselect.cli.page.page import render

        page.write_text(render(sighting), encoding="utf-8", errors="backslashreplace")
    write_stdout(_text(sighting))
    return 0


def _text(sighting: Sighting) -> str:
    result = replace(sighting.result, ending=printable(sighting.result.ending))
    count = f"{result.nfev:,} of {sighting.budget:,} evaluations"
    lines = [f"{status(sighting)}: {count}, last written {_age(sighting.written_at)} ago.", ""]
    lines += as_text(result, None, None).split("\n")
    kinds = failure_kinds(result.history)
    for kind in kinds[:SHOWN_FAILURES]:
        text = " | ".join(kind.text.splitlines())
        if len(text) > SHOWN_TEXT:
            text = f"{text[: SHOWN_TEXT // 2]} [...] {text[-SHOWN_TEXT // 2 :]}"
        lines.append(f"{len(kind.indices)} failed like evaluation {kind.indices[0] + 1}: {text}")
    if len(kinds) > SHOWN_FAILURES:
        lines.append(f"... and {len(kinds) - SHOWN_FAILURES} more kinds of failure")
    return "\n".join(map(printable, lines))


def _age(moment: float) -> str:
    seconds = max(time.time() - moment, 0)
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
