"""Which module handles which file. Each is imported, with its library, only when a file needs it."""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from tcomplete.errors import InputError
from tcomplete.io.dataset import Dataset, Header

SUFFIXES = {
    "png": (".png",),
    "picture": (".jpg", ".jpeg", ".bmp", ".webp"),
    "gif": (".gif",),
    "tiff": (".tif", ".tiff"),
    "envi": (".hdr", ".img", ".dat", ".raw", ".bsq", ".bil", ".bip", ".bin", ".hyspex"),
    "arrays": (".npy", ".npz"),
    "matlab": (".mat",),
    "hdf5": (".h5", ".hdf5", ".he5"),
    "video": (".mp4", ".m4v", ".mkv", ".avi", ".mov", ".y4m", ".webm"),
}
FORMATS = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}
LOSSY_OUTPUTS = (".jpg", ".jpeg", ".mp4", ".m4v", ".gif")


class Format(Protocol):
    """The functions of a format's module."""

    def describe(self, path: Path, variable: str | None) -> Header:
        """Read the header alone. It may name another format as the one to load the file."""

    def load(self, header: Header) -> Dataset: ...

    def windows(self, header: Header) -> Dataset:
        """As `load`, but lazy. Only the formats that `by_window` names have it, and only they `save` lazy arrays."""

    def refusal(self, header: Header, suffix: str) -> str | None:
        """What a file with this suffix cannot hold of such data, in words; None if it holds it all."""

    def save(self, path: Path, dataset: Dataset) -> None:
        """Write to an absolute path in an otherwise unused folder. The dataset may come from any format."""


def module(name: str) -> Format:
    return cast(Format, import_module(f"tcomplete.io.{name}"))


def format_of(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"the format of {path.name} is not known from its extension; use one of {' '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]


def by_window(header: Header, output: Path | None = None) -> bool:
    """Whether a file is read, or else that `output` of it is written, without holding all its samples."""
    name, path = (format_of(output), output) if output else (header.format, header.path)
    if output and name == "tiff":
        return header.has_geography
    return name in ("envi", "geotiff", "video") or path.suffix.lower() == ".npy"


def envi_header(path: Path) -> Path | None:
    """The ENVI header that belongs to a data file, if there is one."""
    names = (name + suffix for name in (path.name, path.stem) for suffix in (".hdr", ".HDR"))
    return next((header for name in names if (header := path.with_name(name)).is_file()), None)


def sources_of(path: Path) -> list[Path]:
    """The files that an input is read from: itself and, for ENVI, its header and the data files of that name."""
    if FORMATS.get(path.suffix.lower(), "envi") != "envi":
        return [path]
    suffixes = ("", *SUFFIXES["envi"], *map(str.upper, SUFFIXES["envi"]))
    names = {path, envi_header(path), *(path.with_name(path.stem + suffix) for suffix in suffixes)}
    return sorted(name for name in names if name and name.is_file())


def files_of(output: Path) -> tuple[Path, ...]:
    """The files that make up one output: for ENVI, the data and the header."""
    if FORMATS.get(output.suffix.lower()) != "envi":
        return (output,)
    if output.suffix.lower() == ".hdr":
        return output.with_suffix(".img"), output
    return output, output.with_suffix(".hdr")
