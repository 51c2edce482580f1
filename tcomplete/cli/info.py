from pathlib import Path
from textwrap import shorten
from typing import Any

import click

from tcomplete.cli import FAILED, _options
from tcomplete.cli._terminal import say, table
from tcomplete.errors import InputError


@click.command("info")
@click.argument("inputs", nargs=-1, required=True, type=_options.PATH, metavar="INPUT...")
@_options.axes
@_options.variable
@_options.nodata
@_options.as_json
def command(inputs: tuple[Path, ...], as_json: bool, **flags: Any) -> int:
    """Show a file as the tool reads it."""
    from tcomplete.jobs.facts import facts
    from tcomplete.jobs.inputs import find_inputs
    from tcomplete.jobs.job import Settings
    from tcomplete.report import document

    paths, found = find_inputs(inputs, [], own_outputs=True), []
    for path in paths:
        try:
            found.append(facts(path, Settings(task="info", **flags)))
        except InputError as error:
            say(f"error: {error}")
            continue
        if not as_json:
            click.echo(nl=len(found) > 1)
            table([(key.replace("_", " "), _in_words(key, value)) for key, value in found[-1].items()])
    if as_json:
        click.echo(document(files=found), nl=False)
    return FAILED if len(found) < len(paths) else 0


def _in_words(key: str, value: Any) -> str:
    if key.endswith("_share"):
        return f"{value * 100:.3g}%"
    if isinstance(value, list | tuple):
        items = [_in_words("", item) for item in value]
        return (" x " if key == "shape" else ", ").join(items if len(items) <= 8 else [*items[:4], "...", items[-1]])
    if key == "crs":
        return shorten(value.replace(",", ", "), 90)
    return "yes" if value is True else f"{value:.8g}" if isinstance(value, float) else str(value)
