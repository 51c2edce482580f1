from pathlib import Path
from typing import Any

import click

from tcomplete.cli import _options
from tcomplete.cli._terminal import table

_COLUMNS = {
    "psnr": ("PSNR (dB)", ".2f"),
    "ssim": ("SSIM", ".4f"),
    "psnr_missing": ("PSNR of missing (dB)", ".2f"),
    "sam": ("SAM (degrees)", ".3f"),
    "ergas": ("ERGAS", ".3f"),
    "data_range": ("data range", "g"),
}


@click.command("score")
@click.argument("result", type=_options.PATH)
@click.argument("reference", type=_options.PATH)
@click.option("--mask", type=_options.PATH, help="Also give the PSNR of the samples that this mask marks.")
@_options.data_range
@_options.reading
@_options.reporting
def command(result: Path, reference: Path, mask: Path | None, report: Path | None, **flags: Any) -> None:
    """Measure a result against its clean reference.

    Gives PSNR and SSIM, and for cubes the spectral angle and ERGAS. Two folders pair by name. A report also holds the
    figures of each band or frame.
    """
    from tcomplete.cli._batch import check_report, publish
    from tcomplete.jobs.job import Settings
    from tcomplete.jobs.scoring import score_files

    as_json, overwrite, quiet = (flags.pop(name) for name in ("as_json", "overwrite", "quiet"))
    check_report(report, overwrite)
    rows = score_files(result, reference, mask, Settings(task="score", **flags))
    publish(rows, report, overwrite, as_json, quiet=True)
    if not as_json and not quiet:
        columns = [["result", *(row.input for row in rows)]]
        for name, (title, form) in _COLUMNS.items():
            values = [getattr(row.after, name) for row in rows]
            if any(value is not None for value in values):
                columns.append([title, *("-" if value is None else format(value, form) for value in values)])
        table(list(zip(*columns, strict=True)))
