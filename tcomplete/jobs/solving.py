"""The solving within a job: from a scene and its gaps to the result, in memory, in a scratch file, or as a stream."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from tempfile import TemporaryFile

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
from tcomplete.windows import Window, Windowed, whole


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
    video = True if header.format == "video" else False if header.grid else None
    source = Source(given, scene.axes, gaps[0] | gaps[1], changed, footprint.held, footprint.held_per_frame, video)
    run = Run(method_of(job.settings), source, job.settings.seed, work.resources)
    if run.tiling:
        work.row.tiling = run.tiling
        work.note(f"solved in {run.tiling}")
    pieces = work.cleanup.enter_context(closing(_storable(work, run, scene, changed)))
    if not footprint.windowed:
        restored = given.copy()
        for window, piece in pieces:
            restored[window] = piece
    elif _streams(job, scene):
        # The encoder is some frames behind the solver, so it gets decoders of its own.
        behind = Scene.load([header], job.settings.axes, windowed=True)
        restored = patchwork.streamed(behind.samples, pieces)
        changed = _changed(job, *behind.gaps(job.masks, job.settings))
    else:
        # Beside the output, since the usual folder for such files may itself be memory.
        folder = next((parent for path in job.outputs for parent in path.absolute().parents if parent.exists()), None)
        restored = patchwork.spooled(given, pieces, work.cleanup.enter_context(TemporaryFile(dir=folder)))  # noqa: SIM115
    return Solved(restored, changed, run.telling)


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
    row, method = work.row, run.method
    row.method, row.reason, row.parameters = method.name, method.reason or None, method.parameters
    row.iterations, row.converged, row.seconds, row.history = len(run.history), run.converged, run.seconds, run.history
