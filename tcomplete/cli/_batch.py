"""What `restore`, `denoise` and `damage` do with their options: plan the jobs, run them, and report."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import click

from tcomplete import report
from tcomplete.cli import FAILED
from tcomplete.cli._terminal import progress_bar, say, table
from tcomplete.errors import UsageError
from tcomplete.io.staging import Staging, check_targets
from tcomplete.jobs.config import settings_from
from tcomplete.jobs.job import DAMAGE, Job, Settings
from tcomplete.jobs.plan import Request, demonstration, plan
from tcomplete.jobs.run import run
from tcomplete.report import Row


def execute(task: str, as_json: bool, quiet: bool, **flags: Any) -> int:
    """Run a command, and return its exit status."""
    request, settings = _understood(task, flags)
    check_report(request.report, request.overwrite)
    if shown := demonstration(request, settings):
        request, settings, words = shown
        say(words)  # even under --quiet: the result is not a repair of the user's file
    jobs = plan(request, settings)
    rows = run_all(jobs, quiet)
    publish(rows, None if request.report == jobs[0].report else request.report, request.overwrite, as_json, quiet)
    return FAILED if any(row.status == "failed" for row in rows) else 0


def _understood(task: str, flags: dict[str, Any]) -> tuple[Request, Settings]:
    """The flags, sorted into the files and the settings."""
    mask, options = flags.pop("mask", None), flags.pop("options", {})
    if effort := flags.pop("effort", None):
        options["effort"] = effort
    files = {field.name: flags.pop(field.name) for field in fields(Request) if field.name in flags}
    settings = settings_from(task, flags.pop("config"), options, alpha_mask=mask == "alpha", **flags)
    if task == DAMAGE and not settings.damage:
        raise UsageError("no damage given; add one, such as --damage entries:0.5")
    if "" in (mask, files["output"]):
        raise UsageError("a file name is empty; give a name after --mask and -o")
    return Request(mask=None if mask in (None, "alpha") else Path(mask), **files), settings


def run_all(jobs: Sequence[Job], quiet: bool, notes: bool = True) -> list[Row]:
    """One row for each job, in order. Errors are always told, and the jobs' `notes` if they are wanted."""
    rows = []
    with progress_bar(len(jobs), quiet) as observer:
        for number, job in enumerate(jobs):
            tell = None if quiet or not notes else partial(_tell, job.name)
            rows.append(row := run(job, observer(number, job.name), tell))
            if row.error:
                say(f"error: {row.error}" if job.name in row.error else f"error: {job.name}: {row.error}")
            elif row.reason and tell:
                tell(f"auto chose {row.method}: {row.reason}")
    return rows


def _tell(name: str, note: str) -> None:
    say(f"{name}: {note}")


def check_report(path: Path | None, overwrite: bool) -> None:
    if path:
        report.writer_for(path)
        check_targets([path], overwrite)


def publish(rows: Sequence[Row], path: Path | None, overwrite: bool, as_json: bool, quiet: bool) -> None:
    """Print the rows, and write them to a report if there is a `path`."""
    if as_json:
        click.echo(report.as_json(rows), nl=False)
    elif not quiet and any(row.status != "failed" for row in rows):
        columns = {title: [cell(row) for row in rows] for title, cell in _COLUMNS.items()}
        shown = [[title, *(cell or "-" for cell in cells)] for title, cells in columns.items() if any(cells)]
        table(list(zip(*shown, strict=True)))
    if path:
        with Staging(overwrite) as staging:
            report.save(path, rows, staging)


def _scores(name: str, digits: int, row: Row) -> str:
    values = [getattr(score, name) for score in (row.before, row.after) if score]
    return " -> ".join(f"{value:.{digits}f}" for value in values if value is not None)


_COLUMNS: dict[str, Callable[[Row], str | None]] = {
    "input": lambda row: row.input,
    "status": lambda row: None if row.status == "done" else row.status,
    "damage": lambda row: " ".join(row.damage),
    "missing": lambda row: f"{row.missing_share * 100:.3g}%" if row.missing_share else None,
    "method": lambda row: row.method,
    "iterations": lambda row: row.method and f"{row.iterations}{'' if row.converged else ' (not converged)'}",
    "time": lambda row: row.method and f"{row.seconds:.2f} s",
    "PSNR (dB)": partial(_scores, "psnr", 2),
    "SSIM": partial(_scores, "ssim", 4),
    "hold-out PSNR (dB)": lambda row: f"{row.holdout.psnr:.2f}" if row.holdout else None,
    "output": lambda row: row.output and row.output + (" ..." if len(row.inputs) > 1 else ""),
}
