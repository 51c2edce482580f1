"""What a run leaves behind to be read: records, tables and a page with pictures."""

from collections.abc import Callable, Sequence
from pathlib import Path

from tcomplete.errors import UsageError
from tcomplete.io.staging import Staging
from tcomplete.report.records import as_csv, as_json, document
from tcomplete.report.row import Row
from tcomplete.report.tables import as_latex, as_markdown

__all__ = ["Row", "as_csv", "as_json", "document", "save", "writer_for"]


def as_html(rows: Sequence[Row]) -> str:
    from tcomplete.report.page import render  # the template engine and the plotting library are slow to load

    return render(rows)


WRITERS: dict[str, Callable[[Sequence[Row]], str]] = {
    ".html": as_html,
    ".json": as_json,
    ".csv": as_csv,
    ".md": as_markdown,
    ".tex": as_latex,
}


def writer_for(path: Path) -> Callable[[Sequence[Row]], str]:
    if path.suffix.lower() not in WRITERS:
        raise UsageError(f"the report cannot be {path.name}; end its name in one of {', '.join(WRITERS)}")
    return WRITERS[path.suffix.lower()]


def save(path: Path, rows: Sequence[Row], staging: Staging) -> None:
    staging.path(path).write_text(writer_for(path)(rows), encoding="utf-8", errors="backslashreplace", newline="")
