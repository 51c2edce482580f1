"""The solving within a job: from a scene and its gaps to the result, in memory, in a scratch file, or as a stream."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from tempfile import TemporaryFile

import numpy as np

from tcomplete import io
from tcomplete.io.formats import format_of
from tcomplete.jobs import outputs, patchwork
from tcomplete.jobs.config import method_of
from tcomplete.jobs.footprint import Footprint
from tcomplete.jobs.job import Job
from tcomplete.jobs.scene import Scene
from tcomplete.report import Row
from tcomplete.solver import RESTORE, Observer
from tcomplete.tiling.resources import Resources
from tcomplete.tiling.run import Piece, Run
from tcomplete.tiling.source import Source
from tcomplete.windows import Window, Windowed, loaded, nowhere, whole


@dataclass(frozen=True)
class Work:
    """One run of a job, and where it reports to."""

    job: Job
    resources: Resources
    row: Row
    progress: Observer | None
    say: Callable[[str], None] | None
    cleanup: ExitStack
    """Closed once the outputs are written."""

    def note(self, text: str) -> None:
        if text not in self.row.notes:
            self.row.notes.append(text)
            if self.say:
                self.say(text)


@dataclass(frozen=True)
class Solved:
    restored: Windowed
    changed: Windowed
    telling: Window
    """A part that fits in memory and stands for the whole."""
    planes: tuple[Windowed, Windowed] | None = None
    """The luma and chroma that `restored` shows, if a video was solved as it is stored."""


def solved(work: Work, scene: Scene, given: Windowed, gaps: tuple[Windowed, Windowed], footprint: Footprint) -> Solved:
    """`gaps` are the samples that are missing, and those that are left out."""
    job, changed = work.job, _changed(work.job, *gaps)
    if not changed.any():
        work.row.status = "unchanged"
        corner = tuple(
            min(size, 256 if letter in "HWCB" else 1) for size, letter in zip(given.shape, scene.axes, strict=True)
        )
        return Solved(given, changed, whole(corner))
    header = scene.members[0].header
    if _by_planes(job, scene, gaps):
        return _solved_planes(work, scene, changed, footprint)
    video = True if header.format == "video" else False if header.grid else None
    source = Source(given, scene.axes, gaps[0] | gaps[1], changed, footprint.held, footprint.held_per_frame, video)
    run = Run(method_of(job.settings), source, job.settings.seed, work.resources)
    _note_tiling(work, run)
    pieces = _storable(work, run, scene, changed)
    if footprint.windowed and _streams(job, scene):
        # The encoder is some frames behind the solver, so it gets decoders of its own.
        behind = Scene.load([header], job.settings.axes, windowed=True)
        given, changed = behind.samples, _changed(job, *behind.gaps(job.masks, job.settings))
    return Solved(_collected(work, scene, given, pieces, footprint), changed, run.telling)


def _by_planes(job: Job, scene: Scene, gaps: tuple[Windowed, Windowed]) -> bool:
    """The noise of YUV video lies in its stored planes. Through RGB its chroma would be enlarged, mixed and clipped."""
    header = scene.members[0].header
    stored = header.format == "video" and header.native["planar"] and not header.has_alpha and len(scene.members) == 1
    if not stored or job.settings.damage or scene.axes != header.axes or not method_of(job.settings).takes_planes:
        return False
    return not (gaps[0] | gaps[1]).any()


def _solved_planes(work: Work, scene: Scene, changed: Windowed, footprint: Footprint) -> Solved:
    from tcomplete.io.video import pixels_of

    header, settings = scene.members[0].header, work.job.settings
    held = (footprint.held + work.resources.memory) // 2  # two runs share what is left
    planes = io.stored_planes(header) if footprint.windowed else tuple(map(loaded, io.stored_planes(header)))
    runs: list[Run] = []
    for plane, axes in zip(planes, ("THW", "THWC"), strict=True):
        source = Source(plane, axes, nowhere(plane), ~nowhere(plane), held, footprint.held_per_frame // 2, True)
        runs.append(Run(method_of(settings), source, settings.seed, work.resources, *runs))
    _note_tiling(work, runs[0])
    finished: list[Run] = []

    def pieces_of(run: Run) -> Generator[Piece, None, None]:
        with closing(run.pieces(work.progress if run is runs[0] else None)) as pieces:
            for window, piece in pieces:
                yield window, np.minimum(piece, 2 ** header.native["bits"] - 1)
        finished.append(run)
        if len(finished) == len(runs):
            _record(work.row, runs[0])
            work.row.seconds = sum(run.seconds for run in runs)
            if runs[0].method.reason != runs[1].method.reason:
                work.row.reason = f"in luma, {runs[0].method.reason}. In chroma, {runs[1].method.reason}"

    luma, chroma = (
        _collected(work, scene, base, pieces_of(run), footprint) for base, run in zip(planes, runs, strict=True)
    )
    restored = pixels_of((luma, chroma), header)
    rows, columns = runs[0].telling[2:0:-1] if header.orientation > 4 else runs[0].telling[1:]
    telling = runs[0].telling[0], rows, columns, slice(0, 3)
    return Solved(restored if footprint.windowed else loaded(restored), changed, telling, (luma, chroma))


def _note_tiling(work: Work, run: Run) -> None:
    if run.tiling:
        work.row.tiling = run.tiling
        work.note(f"solved in {run.tiling}")


def _collected(
    work: Work, scene: Scene, base: Windowed, pieces: Generator[Piece, None, None], footprint: Footprint
) -> Windowed:
    """`base` with the pieces laid over it: in memory, as a stream, or in a scratch file."""
    job = work.job
    work.cleanup.enter_context(closing(pieces))
    if not footprint.windowed:
        restored = base.copy()
        for window, piece in pieces:
            restored[window] = piece
        return restored
    if _streams(job, scene):
        return patchwork.streamed(base, pieces)
    # Beside the output, since the usual folder for such files may itself be memory.
    folder = next((parent for path in job.outputs for parent in path.absolute().parents if parent.exists()), None)
    return patchwork.spooled(base, pieces, work.cleanup.enter_context(TemporaryFile(dir=folder)))


def _changed(job: Job, missing: Windowed, left_out: Windowed) -> Windowed:
    return missing if job.settings.task == RESTORE else ~(missing | left_out)


def _streams(job: Job, scene: Scene) -> bool:
    """Whether the result has one reader, which takes the frames in order."""
    if len(job.written) != 1 or job.preview or scene.members[0].alpha is not None:
        return False
    return scene.members[0].header.format == format_of(job.outputs[0]) == "video"


def _storable(work: Work, run: Run, scene: Scene, changed: Windowed) -> Generator[Piece, None, None]:
    """The run's pieces as the files can hold them. After the last, the row tells how it went."""
    with closing(run.pieces(work.progress)) as pieces:
        for window, piece in pieces:
            members = scene.members[window[0]] if len(scene.members) > 1 else scene.members
            for n, member in enumerate(members):
                if outputs.has_reserved_values(member.header, work.job.settings):
                    samples, new = scene.split(piece)[n], scene.split(changed[window])[n]
                    outputs.make_storable(samples, new, member.header, work.job.settings)
            yield window, piece
    _record(work.row, run)


def _record(row: Row, run: Run) -> None:
    method = run.method
    row.method, row.reason, row.parameters = method.name, method.reason or None, method.parameters
    row.iterations, row.converged, row.seconds, row.history = len(run.history), run.converged, run.seconds, run.history
