"""Fills in the page. Every list is cut to a length, so that its size is bounded."""

import json
import math
from datetime import datetime
from pathlib import Path

import numpy as np

from probeselect.benchmarks.report.templates import templates_in
from probeselect.cli.page import tables
from probeselect.cli.page.drawing import Drawing
from probeselect.cli.page.failures import failure_kinds
from probeselect.cli.page.status import status
from probeselect.journal.looking import Sighting
from probeselect.results.display import by_name, printable

MOST = {
    "panels": 24,
    "variables": 50,
    "constraints": 40,
    "correlations": 16,
    "stints": 200,
    "optima": 12,
    "coordinates": 7,
    "failures": 20,
    "info": 30,
}
VERDICTS = {True: "Converged", False: "Not converged", None: "Unknown"}


def render(sighting: Sighting) -> str:
    templates = templates_in(Path(__file__).parent)
    templates.filters |= {"short": tables.short, "label": tables.label, "lines": _lines}
    templates.filters |= {"by_name": by_name, "count": "{:,}".format, "json": _json}
    result, space, drawing = sighting.result, sighting.space, Drawing(sighting)
    has_value, names = math.isfinite(result.fun), tables.names_of(sighting)
    variables = tables.variables(sighting) if has_value else []
    # Where there are too many variables, those that matter most are shown.
    order = sorted(
        space.free.tolist(), key=lambda index: -variables[index].weight if variables else 0
    )
    drawn = sorted(order[: MOST["panels"]]) if result.nfev else []
    if len(variables) > MOST["variables"]:
        variables.sort(key=lambda row: -row.weight)
    residuals = getattr(result.outputs, "residuals", None)
    return templates.get_template("page.html.jinja").render(
        most=MOST,
        run=sighting,
        result=result,
        status=status(sighting),
        verdict=VERDICTS[result.converged] if result.success else "No usable answer",
        written=datetime.fromtimestamp(sighting.written_at).astimezone(),
        has_value=has_value,
        names=names,
        variables=variables,
        drawing=drawing,
        panels=[drawing.panel(index, tables.short(names[index])) for index in drawn],
        stints=tables.stints(result),
        constraints=tables.constraints(result),
        correlations=tables.correlations(result, names),
        typical=None if residuals is None else math.hypot(*residuals) / math.sqrt(len(residuals)),
        failures=failure_kinds(result.history),
        point_at=lambda index: space.to_points(result.history.x[index : index + 1]),
        gains={name: np.count_nonzero(own[drawing.records]) for name, own in drawing.own.items()},
    )


def _lines(text: str) -> str:
    return "\n".join(printable(line.expandtabs()) for line in text.splitlines())


def _json(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
