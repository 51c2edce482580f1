"""What every format reads into and writes from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tcomplete.axes import resolve_axes


class Photo(NamedTuple):
    """Metadata that carries over between picture formats. `exif` holds no orientation, as samples are upright."""

    icc: bytes | None = None
    exif: bytes | None = None
    dpi: tuple[float, float] | None = None
    cmyk: bool = False


class Bands(NamedTuple):
    """Metadata of each band, which carries over between ENVI and GeoTIFF. A field is empty if the file lacks it."""

    names: tuple[str, ...] = ()
    wavelengths: tuple[float, ...] = ()
    widths: tuple[float, ...] = ()
    wavelength_units: str = ""
    scales: tuple[float, ...] = ()
    offsets: tuple[float, ...] = ()
    bad: tuple[int, ...] = ()
    """The indices of the bands flagged bad."""


class Grid(NamedTuple):
    """Where the pixels lie on the ground."""

    crs: str
    """Well-known text, or empty."""
    transform: tuple[float, ...]
    """The six affine coefficients, in rasterio's order."""


@dataclass(frozen=True)
class Header:
    """A file as described without loading its samples."""

    path: Path
    format: str
    """The module of `tcomplete.io` that reads it; empty for an array that came from no file."""
    shape: tuple[int, ...]
    """Of the samples as the user sees them: upright, and without alpha."""
    dtype: np.dtype
    axes: str
    suffix: str = ""
    """That of a lossless output, where the file's own would not do."""
    bare: bool = False
    """The format does not know its axes, so they were named from the shape."""
    lossy: bool = False
    bits: int | None = None
    """How many bits a sample has, where that is fewer than its type holds."""
    has_alpha: bool = False
    orientation: int = 1
    """The EXIF code of the turn that made the stored picture upright."""
    nodata: float | None = None
    variable: str | None = None
    """Which of the file's arrays, series or streams this is."""
    photo: Photo = field(default_factory=Photo)
    bands: Bands = field(default_factory=Bands)
    grid: Grid | None = None
    durations: tuple[float, ...] = field(default=(), repr=False)
    """Seconds for which each frame shows."""
    details: dict[str, Any] = field(default_factory=dict)
    """More facts for `tcomplete info`."""
    native: dict[str, Any] = field(default_factory=dict, repr=False)
    """What only the format's own writer understands."""

    @classmethod
    def of_array(cls, samples: NDArray, axes: str | None = None) -> Self:
        return cls(Path(), "", samples.shape, samples.dtype, resolve_axes(samples.shape, axes), bare=axes is None)

    def size(self, letters: str) -> int:
        """The length of the first axis that has one of `letters`; 1 if there is none."""
        return next((size for size, letter in zip(self.shape, self.axes, strict=True) if letter in letters), 1)

    def derived(self, dtype: np.dtype) -> Self:
        """The header of other values on the same grid, such as a mask or the removed noise."""
        bands = self.bands._replace(scales=(), offsets=())
        return type(self)(
            self.path, "", self.shape, dtype, self.axes, bands=bands, grid=self.grid, durations=self.durations
        )


@dataclass(frozen=True)
class Dataset:
    """A file's samples, and all that is needed to write them back faithfully."""

    header: Header
    samples: NDArray = field(repr=False)
    alpha: NDArray | None = field(default=None, repr=False)
    """The samples' shape without their channel axis."""
    masked: NDArray[np.bool_] | None = field(default=None, repr=False)
    """The pixels that a GeoTIFF's internal mask marks as absent."""
    changed: NDArray[np.bool_] | None = field(default=None, repr=False)
    """Which samples differ from the file's. Given that, a writer keeps the file's own palette, depth or YUV planes."""

    @property
    def axes(self) -> str:
        return self.header.axes

    @property
    def missing(self) -> NDArray[np.bool_]:
        """What the file itself marks as missing: NaN, infinity, its nodata value and its internal mask."""
        gaps = ~np.isfinite(self.samples)
        if self.header.nodata is not None:
            with np.errstate(over="ignore"):
                gaps |= self.samples == self.header.nodata
        if self.masked is not None:
            gaps |= self.spread(self.masked)
        return gaps

    def spread(self, plane: NDArray) -> NDArray:
        """One value for each pixel, as one for each sample."""
        channel = [n for n, letter in enumerate(self.axes) if letter in "CB"][: self.samples.ndim - plane.ndim]
        return np.broadcast_to(np.expand_dims(plane, channel), self.samples.shape)

    def holding(self, samples: NDArray, changed: NDArray[np.bool_] | None = None) -> Self:
        return replace(self, samples=samples, changed=changed)
