"""A result as text or JSON, and its history as CSV."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from probeselect.benchmarks.report.spreadsheet import write_csv
from probeselect.cli.program.folders import Kept
from probeselect.results.result import Result

FIELDS = ("x", "fun", "nfev", "nfail", "success", "message", "seed", "solver", "noise")


def as_json(result: Result, optimum: float | None, kept: Kept | None) -> str:
    fields = {name: getattr(result, name) for name in FIELDS}
    fields["decisions"] = [asdict(decision) for decision in result.decisions]
    if optimum is not None:
        fields["optimum"] = optimum
    if kept:
        fields["folders"] = asdict(kept)
    return json.dumps(_plain(fields), allow_nan=False, default=str)


def _plain(value: Any) -> Any:
    """JSON has neither arrays of numpy's nor NaN and inf."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_text(result: Result, optimum: float | None, kept: Kept | None) -> str:
    lines = [result.explain(), ""]
    if math.isfinite(result.fun):
        x = _plain(result.x)
        named = x.items() if isinstance(x, dict) else [("x", x)]
        lines += [f"{name} = {value}" for name, value in named]
        gap = "" if optimum is None else f" ({result.fun - optimum:.3g} above the optimum)"
        lines += ["", f"value: {result.fun}{gap}"]
    lines += [f"evaluations: {result.nfev} ({result.nfail} failed)", f"seed: {result.seed}"]
    return "\n".join(lines + (_folders(kept, result) if kept else []))


def _folders(kept: Kept, result: Result) -> list[str]:
    lines = []
    if math.isfinite(result.fun):
        lines.append(f"folder of the best: {kept.best or 'not kept'}")
    if kept.failed:
        more = f" and {len(kept.failed) - 1} more beside it" if len(kept.failed) > 1 else ""
        lines.append(f"folders of failures: {kept.failed[0]}{more}")
    return lines


def write_history(result: Result, path: Path) -> None:
    frame = result.history.to_frame().reset_index()
    # One line for each evaluation, so that no reader can take a line of stderr for a row.
    frame["error"] = [" | ".join(error.splitlines()) for error in result.history.error]
    write_csv(frame, path)
