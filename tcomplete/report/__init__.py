"""What a run leaves behind to be read: records, tables and a page with pictures."""

from collections.abc import Callable, Sequence
from pathlib import Path

from tcomplete.errors import UsageError
from tcomplete.io.staging import Staging
from tcomplete.report.records import as_csv, as_json, document
from tcomplete.report.row import Row

__all__ = ["Row", "as_csv", "as_json", "document", "save", "writer_for"]

WRITERS: dict[str, Callable[[Sequence[Row]], str]] = {".json": as_json, ".csv": as_csv}


def writer_for(path: Path) -> Callable[[Sequence[Row]], str]:
    if path.suffix.lower() not in WRITERS:
        raise UsageError(f"the report cannot be {path.name}; end its name in {' or '.join(WRITERS)}")
    return WRITERS[path.suffix.lower()]


def save(path: Path, rows: Sequence[Row], staging: Staging) -> None:
    staging.path(path).write_text(writer_for(path)(rows), encoding="utf-8", errors="backslashreplace", newline="")
