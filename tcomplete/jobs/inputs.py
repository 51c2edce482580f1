"""Finding the input files, and the mask and reference of each."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from tcomplete.errors import InputError
from tcomplete.io.formats import FORMATS, envi_header

OWN_OUTPUT = re.compile(r"\.(restored|denoised|damaged)$")
"""How the stem of a default output ends."""

_ROLE = re.compile(r"[._ -](mask|clean|gt|reference)$|^(mask|clean|gt)[._ -]", re.IGNORECASE)


def natural(path: Path) -> tuple[list[int | str], str]:
    """A sort key under which frame2 comes before frame10."""
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if n % 2 else part for n, part in enumerate(parts)], str(path)


def listed(folder: Path) -> list[Path]:
    """The data files in a folder, in natural order. An ENVI cube counts once, by its header."""
    return [
        path
        for path in sorted(folder.iterdir(), key=natural)
        if path.is_file()
        and not path.name.startswith(".")
        and path.suffix.lower() in FORMATS
        and (FORMATS[path.suffix.lower()] != "envi" or path.suffix.lower() == ".hdr")
    ]


def identity(path: Path) -> Path:
    """The same for all names of one input."""
    is_envi_data = FORMATS.get(path.suffix.lower(), "envi") == "envi" and path.name
    return ((is_envi_data and envi_header(path)) or path).resolve()


def find_inputs(arguments: Sequence[Path], companions: Collection[Path], own_outputs: bool = False) -> list[Path]:
    """The files that the arguments name, each once.

    A folder, or a shell pattern over one, also holds earlier outputs and perhaps the `companions`: masks and
    references. Those are not inputs, unless `own_outputs` are asked for.
    """
    found: dict[Path, Path] = {}
    for argument in arguments:
        files = [argument]
        if argument.is_dir():
            files = [path for path in listed(argument) if own_outputs or not OWN_OUTPUT.search(path.stem)]
            if not files:
                raise InputError(f"{argument} holds no file of a known format; give files, or a folder of them")
        for path in files:
            found.setdefault(identity(path), path)
    if own_outputs:
        return list(found.values())
    stems = {(place.parent, place.stem) for place in found}
    files_aside = {identity(path) for path in companions if not path.is_dir()}
    folders_aside = {path.resolve() for path in companions if path.is_dir()}

    def aside(place: Path) -> bool:
        patterns = (OWN_OUTPUT, _ROLE) if place.parent in folders_aside else (OWN_OUTPUT,)
        sources = {pattern.sub("", place.stem) for pattern in patterns} - {place.stem}
        sources |= {Path(source).stem for source in sources}
        return place in files_aside or any((place.parent, source) in stems for source in sources - {place.stem})

    return [path for place, path in found.items() if not aside(place)] or list(found.values())


class Companions:
    """A file that serves every input, or a folder of files that pair with them by name."""

    def __init__(self, path: Path | None, role: str, inputs: Sequence[Path]) -> None:
        if path and not path.exists():
            raise InputError(f"the {role} {path} does not exist; check the name")
        self._path, self._role, self._inputs = path, role, inputs

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        assert self._path
        inputs = {path.resolve() for path in self._inputs}
        index: dict[str, list[Path]] = {}
        for path in listed(self._path):
            if path.resolve() not in inputs:
                for name in {path.stem, _ROLE.sub("", path.stem)}:
                    index.setdefault(name.casefold(), []).append(path)
        return index

    def of(self, inputs: Sequence[Path], frames: int) -> tuple[Path, ...]:
        """Those of one job. If no name matches, a folder may hold one for each of `frames`, in natural order."""
        if self._path is None or not self._path.is_dir():
            return (self._path,) if self._path else ()
        matches = [self._matches(path) for path in inputs]
        if not any(matches) and frames > 1 and len(every := listed(self._path)) == frames:
            return tuple(every)
        for path, found in zip(inputs, matches, strict=True):
            if len(found) != 1:
                cure = f"keep one of {', '.join(match.name for match in found)}" if found else "add one with its name"
                raise InputError(f"{self._path} holds {len(found) or 'no'} {self._role}s for {path.name}; {cure}")
        return tuple(found[0] for found in matches)

    def _matches(self, path: Path) -> list[Path]:
        names = (name.casefold() for name in (path.name, path.stem, OWN_OUTPUT.sub("", path.stem)))
        found = next((self._by_name[name] for name in names if name in self._by_name), [])
        return [match for match in found if match.name == path.name] or found
