"""The result of a large job, as its input with the solved pieces laid over it."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

import numpy as np
from numpy.typing import NDArray

from tcomplete.errors import InputError
from tcomplete.io.raw import Layout
from tcomplete.tiling.run import Piece
from tcomplete.windows import Lazy, Window, Windowed, extent, shared, within

Patch = tuple[Window, Callable[[Window], NDArray]]
"""Where a piece lies, and how to read a window of it."""


def _laid_over(base: Windowed, patches: list[Patch], window: Window) -> NDArray:
    hits = [(place, read, both) for place, read in patches if (both := shared(place, window))]
    covered = sum(np.prod(extent(both)) for *_, both in hits) == np.prod(extent(window))
    result = np.empty(extent(window), base.dtype) if covered else base[window].copy()
    for place, read, both in hits:
        result[within(both, window)] = read(within(both, place))
    return result


def spooled(base: Windowed, pieces: Iterator[Piece], scratch: IO[bytes]) -> Lazy:
    """All the pieces are solved now, and wait in a scratch file for any number of readers."""
    patches: list[Patch] = []
    for place, piece in pieces:
        layout = Layout(piece.shape, piece.dtype, tuple(range(piece.ndim)), scratch.tell())
        try:
            scratch.write(np.ascontiguousarray(piece).data)
            scratch.flush()
        except OSError as error:
            raise InputError(f"cannot keep the solved tiles: {error.strerror}; free space beside the output") from error
        patches.append((place, partial(layout.read, scratch)))
    starts, stops = np.reshape([(place[0].start, place[0].stop) for place, _ in patches], (-1, 2)).T

    def read(window: Window) -> NDArray:
        near = np.flatnonzero((starts < window[0].stop) & (stops > window[0].start))
        return _laid_over(base, [patches[n] for n in near], window)

    return Lazy(base.shape, base.dtype, read)


def streamed(base: Windowed, pieces: Iterator[Piece]) -> Lazy:
    """The pieces are solved as one reader asks for the frames, in order, and are then forgotten."""
    patches: deque[Patch] = deque()

    def read(window: Window) -> NDArray:
        while patches and patches[0][0][0].stop <= window[0].start:
            patches.popleft()
        while (not patches or patches[-1][0][0].start < window[0].stop) and (found := next(pieces, None)):
            patches.append((found[0], found[1].__getitem__))
        return _laid_over(base, list(patches), window)

    return Lazy(base.shape, base.dtype, read)
