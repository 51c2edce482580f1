"""ENVI. `spectral` parses the header, and the samples are mapped raw, so that no scale factor is applied."""

import warnings
from codecs import BOM_UTF8, BOM_UTF16_LE
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from spectral.io import envi

from tcomplete.errors import CorruptError, InputError
from tcomplete.io.dataset import Bands, Dataset, Grid, Header
from tcomplete.io.formats import SUFFIXES, envi_header, files_of
from tcomplete.io.limits import check_limits
from tcomplete.io.raw import Layout

_ORDERS = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}
"""How each interleave stores rows, columns and bands."""

_LISTS = {"wavelengths": "wavelength", "widths": "fwhm", "scales": "data gain values", "offsets": "data offset values"}
_MAP_KEYS = ("map info", "projection info", "coordinate system string")
_TYPES = {np.dtype(dtype): code for code, dtype in envi.envi_to_dtype.items()}


def describe(path: Path, variable: str | None) -> Header:
    header_path, data_path = _pair(path)
    text = header_path.read_bytes().removeprefix(BOM_UTF8)
    if text.startswith(BOM_UTF16_LE):
        raise InputError(f"{header_path.name} is UTF-16 text; save it as UTF-8")
    fields = {"byte order": "0", "header offset": "0", "interleave": "bsq"} | _fields(text)
    for key in ("samples", "lines", "bands", "data type", "byte order", "header offset"):
        if not str(fields.get(key, "")).isdigit():
            raise InputError(f"{header_path.name} gives no whole number for {key!r}; correct that line")
    for key, valid in (("interleave", _ORDERS), ("data type", envi.envi_to_dtype), ("byte order", ("0", "1"))):
        if fields[key].lower() not in valid:
            raise InputError(f"{header_path.name} has {key} = {fields[key]}; use one of {', '.join(valid)}")
    if fields.get("file compression", "0") != "0":
        raise InputError(f"{data_path.name} is compressed, which is not supported; gunzip it, and edit its header")
    envi.check_compatibility(fields)
    layout = envi.gen_params(fields)
    shape, dtype = (layout.nrows, layout.ncols, layout.nbands), np.dtype(layout.dtype)
    check_limits(shape, "HWB")
    if (size := data_path.stat().st_size) < (needed := layout.offset + prod(shape) * dtype.itemsize):
        raise CorruptError(f"{data_path.name} has {size:,} bytes and its header declares {needed:,}")
    interleave, nodata = fields["interleave"].lower(), _numbers(fields, "data ignore value")
    return Header(
        path,
        "envi",
        shape,
        dtype,
        "HWB",
        suffix=path.suffix if path.suffix.lower() in SUFFIXES["envi"] else ".img",
        nodata=nodata[0] if nodata else None,
        bands=_bands(fields, layout.nbands),
        grid=_grid(fields),
        details={"interleave": interleave},
        native={"text": text, "data": data_path, "layout": Layout(shape, dtype, _ORDERS[interleave], layout.offset)},
    )


def _pair(path: Path) -> tuple[Path, Path]:
    """The header and the data file, from either."""
    if path.suffix.lower() != ".hdr":
        if header := envi_header(path):
            return header, path
        raise InputError(f"its ENVI header {path.stem}.hdr is not beside it; put it there")
    suffixes = [suffix for suffix in SUFFIXES["envi"] if suffix != ".hdr"]
    for suffix in ("", *suffixes, *map(str.upper, suffixes)):
        if (data := path.with_name(path.stem + suffix)).is_file():
            return path, data
    raise InputError(f"its data file, such as {path.stem}.img, is not beside it; put it there, or name that file")


def _fields(text: bytes) -> dict[str, Any]:
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        # `spectral` reads only files, and only in the locale's encoding.
        copy = Path(folder, "copy.hdr")
        copy.write_text(text.decode(errors="replace").replace("\N{NO-BREAK SPACE}", " ").lstrip(), errors="replace")
        return {" ".join(key.split()): value for key, value in envi.read_envi_header(str(copy)).items()}


def _numbers(fields: dict[str, Any], key: str) -> tuple[float, ...]:
    try:
        return tuple(float(item) for item in np.ravel(fields.get(key, [])).tolist() if item)
    except ValueError:
        raise InputError(f"the header's {key!r} holds something other than numbers; correct that line") from None


def _bands(fields: dict[str, Any], count: int) -> Bands:
    lists: dict[str, Any] = {name: _numbers(fields, key) for name, key in _LISTS.items()}
    lists["names"] = tuple(np.ravel(fields.get("band names", [])).tolist())
    if (factor := _numbers(fields, "reflectance scale factor")) and factor[0] and not lists["scales"]:
        lists["scales"] = (1 / factor[0],) * count
    if len(flags := _numbers(fields, "bbl")) not in (0, count):
        raise InputError(f"the header's bbl has {len(flags)} entries for {count} bands; correct that line")
    bad = tuple(band for band, good in enumerate(flags) if not good)
    lists = {name: values for name, values in lists.items() if len(values) == count}
    return Bands(**lists, wavelength_units=str(fields.get("wavelength units", "")), bad=bad)


def _map_lines(fields: dict[str, Any]) -> dict[str, str]:
    """`spectral` splits these at commas, and would write them back in a form that GDAL rejects."""
    return {key: "{" + ",".join(np.ravel(fields[key])) + "}" for key in _MAP_KEYS if key in fields}


def _grid(fields: dict[str, Any]) -> Grid | None:
    """GDAL interprets the map lines, given in a one-pixel cube of their own."""
    if "map info" not in fields:
        return None
    from tcomplete.io import geotiff

    with TemporaryDirectory() as folder:
        size = {"samples": 1, "lines": 1, "bands": 1, "data type": 12, "interleave": "bsq", "byte order": 0}
        envi.write_envi_header(f"{folder}/pixel.hdr", size | _map_lines(fields))
        Path(folder, "pixel.img").write_bytes(bytes(2))
        with geotiff.opened(Path(folder, "pixel.img"), driver="ENVI") as raster:
            return geotiff.grid_of(raster)


def _map_fields(grid: Grid) -> dict[str, str]:
    """The reverse of `_grid`."""
    from tcomplete.io import geotiff

    with TemporaryDirectory() as folder:
        size = {"width": 1, "height": 1, "count": 1, "dtype": "uint16"}
        with geotiff.opened(Path(folder, "pixel.img"), "w", "ENVI", **size, **geotiff.placement(grid)):
            pass
        return _map_lines(_fields(Path(folder, "pixel.hdr").read_bytes()))


def windows(header: Header) -> Dataset:
    return Dataset(header, header.native["layout"].windows(header.native["data"]))


def load(header: Header) -> Dataset:
    return windows(header).loaded()


def refusal(header: Header, suffix: str) -> str | None:
    if header.axes not in ("HW", "HWC", "HWB"):
        return f"data with axes {header.axes}"
    if header.has_alpha:
        return "an alpha channel"
    return None if header.dtype in _TYPES else f"{header.dtype} samples"


def save(path: Path, dataset: Dataset) -> None:
    """An ENVI source keeps its header text and its layout exactly."""
    (data_path, header_path), header = files_of(path), dataset.header
    if header.format == "envi":
        header_path.write_bytes(header.native["text"])
        layout = header.native["layout"]
        with header.native["data"].open("rb") as source:
            prefix = source.read(layout.offset)
    else:
        envi.write_envi_header(str(header_path), _new_fields(header))
        layout, prefix = Layout(header.shape, header.dtype.newbyteorder("<"), tuple(range(len(header.shape)))), b""
    with data_path.open("wb") as file:
        file.write(prefix)
        layout.write(file, dataset.samples, header.axes)


def _new_fields(header: Header) -> dict[str, Any]:
    bands = header.bands
    fields: dict[str, Any] = {"lines": header.size("H"), "samples": header.size("W"), "bands": header.size("CB")}
    fields |= {"header offset": 0, "data type": _TYPES[header.dtype], "interleave": "bip", "byte order": 0}
    optional = {key: getattr(bands, name) for name, key in _LISTS.items()}
    optional |= {"band names": bands.names, "wavelength units": bands.wavelength_units}
    optional["bbl"] = bands.bad and [int(band not in bands.bad) for band in range(header.size("CB"))]
    optional["data ignore value"] = header.nodata is not None and f"{header.nodata:.17g}"
    return (
        fields
        | {key: value for key, value in optional.items() if value}
        | (_map_fields(header.grid) if header.grid else {})
    )
