"""The record of a run, as versioned JSON or CSV. docs/command.md lists the fields."""

import csv
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from io import StringIO
from math import isfinite
from pathlib import Path
from typing import Any, Literal

from tcomplete.errors import UsageError
from tcomplete.io.staging import Staging
from tcomplete.metrics import Score

VERSION = 1
"""Fields may be added under one version, but none is removed or changes its meaning."""


@dataclass(kw_only=True)
class Row:
    """What happened to one input, or to one stack of inputs."""

    input: str
    status: Literal["done", "unchanged", "failed"] = "done"
    error: str | None = None
    task: str
    inputs: list[str] = field(default_factory=list)
    output: str | None = None
    outputs: list[str] = field(default_factory=list)
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    axes: str | None = None
    missing_share: float | None = None
    """Of the samples: those that were filled, or that `damage` removed."""
    damage: list[str] = field(default_factory=list)
    seed: int | None = None
    method: str | None = None
    """The method that ran: for `auto`, its choice."""
    reason: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    iterations: int | None = None
    converged: bool | None = None
    seconds: float | None = None
    """In the solver."""
    total_seconds: float | None = None
    before: Score | None = None
    after: Score | None = None
    notes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    """What was asked for: enough to repeat the run."""


def _plain(value: Any) -> Any:
    """Strict JSON has no infinity or NaN, so those become the text "inf" and "nan"."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Path) or (isinstance(value, float) and not isfinite(value)):
        return str(value)
    return value


def document(**content: Any) -> str:
    """JSON under the report's version."""
    return json.dumps(_plain({"version": VERSION, "tcomplete": version("tcomplete"), **content}), indent=2) + "\n"


def as_json(rows: Sequence[Row]) -> str:
    return document(results=[asdict(row) for row in rows])


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list | tuple):
        return json.dumps(_plain(value), ensure_ascii=False)
    # A spreadsheet would run such text as a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r")) else value


def as_csv(rows: Sequence[Row]) -> str:
    """One line for each row. Scores spread into columns such as `psnr_before` and `psnr_after`."""
    lines = []
    for row in rows:
        line: dict[str, Any] = {"version": VERSION} | asdict(row)
        scores = {when: line.pop(when) or {} for when in ("before", "after")}
        line |= {f"{name}_{when}": scores[when].get(name) for name in Score.__dataclass_fields__ for when in scores}
        lines.append({key: _cell(value) for key, value in line.items()})
    text = StringIO()
    writer = csv.DictWriter(text, list(lines[0]))
    writer.writeheader()
    writer.writerows(lines)
    return text.getvalue()


WRITERS: dict[str, Callable[[Sequence[Row]], str]] = {".json": as_json, ".csv": as_csv}


def writer_for(path: Path) -> Callable[[Sequence[Row]], str]:
    if path.suffix.lower() not in WRITERS:
        raise UsageError(f"the report cannot be {path.name}; end its name in {' or '.join(WRITERS)}")
    return WRITERS[path.suffix.lower()]


def save(path: Path, rows: Sequence[Row], staging: Staging) -> None:
    staging.path(path).write_text(writer_for(path)(rows), encoding="utf-8", errors="backslashreplace", newline="")
