from pathlib import Path

import click

from tcomplete.cli import _options
from tcomplete.cli._terminal import printable, say


@click.command("expand")
@click.argument("source", type=_options.PATH, metavar="FACTORS")
@click.option("-o", "--output", type=_options.PATH, required=True, help="Output file; its suffix sets the format.")
@_options.overwrite
@_options.quiet
def command(source: Path, output: Path, overwrite: bool, quiet: bool) -> None:
    """Rebuild data from the factors that `decompose` wrote.

    \b
    tcomplete expand cube.tucker.npz -o cube.tif
    """
    from tcomplete.decomposition.files import expand_file

    losses = expand_file(source, output, overwrite=overwrite)
    if not quiet:
        for loss in losses:
            say(loss)
        click.echo(printable(output))
