"""Run one job: check, read, solve, score and write."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tcomplete import api, io, report
from tcomplete.damages import damage
from tcomplete.errors import InputError, TcompleteError
from tcomplete.io import Dataset, Header
from tcomplete.io.maskfile import mask_dataset
from tcomplete.io.staging import Staging, check_targets
from tcomplete.jobs import outputs
from tcomplete.jobs.config import method_of
from tcomplete.jobs.job import DAMAGE, Job, Settings
from tcomplete.jobs.scene import Mask, Scene, describe_all
from tcomplete.metrics import score
from tcomplete.report import Row
from tcomplete.report.preview import Shown
from tcomplete.report.strip import save_side_by_side
from tcomplete.solver import RESTORE, Observer
from tcomplete.validation import HoldOut

Files = dict[Path, Dataset]


def run(job: Job, progress: Observer | None = None, say: Callable[[str], None] | None = None) -> Row:
    """Do a job, and report on it. A failure is a row too, and leaves no output. `say` gets each note as it arises."""
    start, settings = time.perf_counter(), job.settings
    asked = asdict(settings) | {"masks": job.masks, "references": job.references}
    row = Row(input=job.name, task=settings.task, damage=list(settings.damage), seed=settings.seed, settings=asked)
    row.inputs = [str(path) for path in job.inputs]

    def note(text: str) -> None:
        row.notes.append(text)
        if say:
            say(text)

    try:
        if job.error:
            raise InputError(job.error)
        files = _results(job, row, progress, note)
        with Staging(job.overwrite) as staging:
            for path, dataset in files.items():
                io.save(path, dataset, staging)
            row.output, row.outputs = next(map(str, job.outputs), None), [str(path) for path in job.written]
            row.total_seconds = time.perf_counter() - start
            if job.report:
                report.save(job.report, [row], staging)
            if job.picture:
                save_side_by_side(job.picture, row, staging)
    except Exception as error:  # whatever stops one job, the rest of a batch goes on
        return replace(row, status="failed", error=_cause(error), output=None, outputs=[])
    return row if job.preview else replace(row, preview=None)


def _cause(error: Exception) -> str:
    if isinstance(error, TcompleteError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory; give a smaller input"
    logging.getLogger(__name__).error("a job failed", exc_info=error)
    return f"an internal fault ({type(error).__name__}: {error}); try another --method, and please report it"


def _results(job: Job, row: Row, progress: Observer | None, note: Callable[[str], None]) -> Files:
    """Everything that the job writes. Fills in the row."""
    settings = job.settings
    headers = describe_all(job.inputs, settings)
    _check_outputs(job, headers, note)
    scene = Scene.load(headers, settings.axes)
    row.shape, row.dtype, row.axes = scene.samples.shape, str(scene.samples.dtype), scene.axes
    missing, left_out = scene.gaps(job.masks, settings)
    if (unknown := missing | left_out).all():
        by_mask = job.masks and not scene.absent.all()
        cure = "white marks what is missing, so try --invert-mask" if by_mask else "give a file with data in it"
        raise InputError(f"every sample is missing, so there is nothing to go on; {cure}")
    given, files = scene.samples, Files()
    reference, unscored = _reference(job, scene, left_out)
    if settings.damage:
        if reference is None:
            reference, unscored = scene.samples, unknown
        given, removed, files = _damaged(job, scene, unknown)
        if settings.task == DAMAGE:
            row.missing_share = int(np.count_nonzero(removed)) / removed.size
            return files
        if settings.task == RESTORE:
            missing = missing | removed

    row.missing_share = int(np.count_nonzero(missing)) / missing.size
    if settings.task == RESTORE or missing.any():
        note(_share_note(row.missing_share, np.count_nonzero(left_out) / left_out.size, settings))
    if settings.holdout and missing.any():
        test = HoldOut.of(missing, left_out, scene.axes, settings.holdout, settings.seed)
        guess, _ = _solved(scene, given, test.missing, left_out, settings, row, progress)
        row.holdout = test.estimate(guess, given, settings.data_range)
        if not job.outputs and not job.preview and reference is None:
            return files
    restored, changed = _solved(scene, given, missing, left_out, settings, row, progress)
    if row.converged is False:
        note(f"{row.method} did not converge in {row.iterations} iterations; --set max_iter=N allows more")
    if reference is not None:
        gaps = missing if settings.task == RESTORE else None
        row.before, row.after = (
            score(data, reference, missing=gaps, ignore=unscored, axes=scene.axes, data_range=settings.data_range)
            for data in (np.where(missing, 0, given), restored)
        )
    if job.preview or job.picture:
        shown = Shown(scene.axes, given, restored, missing, left_out, reference, unscored)
        row.preview = shown.preview(settings.task, headers, job.preview)
    parts = zip(job.outputs, scene.members, scene.split(restored), scene.split(changed), strict=False)
    files |= {path: outputs.updated(member, samples, new, settings) for path, member, samples, new in parts}
    if job.sparse_outputs:
        sparse = np.zeros(given.shape, outputs.sparse_type(headers[0]))
        np.subtract(given, restored, out=sparse, where=changed, dtype=sparse.dtype)
        for path, header, part in zip(job.sparse_outputs, headers, scene.split(sparse), strict=True):
            files[path] = outputs.sparse_dataset(part, header, path)
    return files


def _check_outputs(job: Job, headers: Sequence[Header], note: Callable[[str], None]) -> None:
    for paths in (job.outputs, job.damaged_outputs):
        for path, header in zip(paths, headers, strict=False):
            io.check_output(path, header, job.overwrite)
    for path, header in zip(job.sparse_outputs, headers, strict=False):
        io.check_output(path, outputs.sparse_header(header, path), job.overwrite)
    check_targets(job.written, job.overwrite)
    for loss in io.losses(job.outputs[0], headers[0], in_place=not job.settings.damage) if job.outputs else ():
        note(loss)


def _reference(job: Job, scene: Scene, left_out: Mask) -> tuple[NDArray | None, Mask]:
    """The clean samples, if given, and where they cannot be scored."""
    if not job.references:
        return None, left_out
    clean = scene.reference(job.references, job.settings)
    return clean.samples, clean.absent | left_out


def _damaged(job: Job, scene: Scene, unknown: Mask) -> tuple[NDArray, Mask, Files]:
    """The damaged samples, those of them that were removed, and the files that show both."""
    settings, files = job.settings, {}
    damaged = damage(scene.samples, settings.damage, axes=scene.axes, seed=settings.seed, spare=unknown)
    shown = damaged.missing if damaged.missing.any() else damaged.noisy
    paths = job.outputs if settings.task == DAMAGE else job.damaged_outputs
    for n, member in enumerate(scene.members):
        samples, header = scene.split(damaged.samples)[n], member.header
        outputs.make_storable(samples, scene.split(damaged.noisy)[n], header, settings)
        if paths:
            blank = header.nodata if header.nodata is not None else 0
            stored = np.where(scene.split(damaged.missing)[n], samples.dtype.type(blank), samples)
            files[paths[n]] = member.holding(stored)
        if job.mask_outputs:
            path = job.mask_outputs[n]
            files[path] = mask_dataset(scene.split(shown)[n], header, path.suffix)
            io.check_output(path, files[path].header, job.overwrite)
    return damaged.samples, damaged.missing, files


def _share_note(missing: float, left_out: float, settings: Settings) -> str:
    text = f"{missing * 100:.3g}% of the samples are missing"
    if not missing:
        text = "nothing is missing (0%), so it is written unchanged"
    if left_out:
        text += f"; {left_out * 100:.3g}% stay as they are: bad bands, transparent pixels or a nodata collar"
        text += " (see --fill-collar)" * (settings.task == RESTORE)
    return text


def _solved(
    scene: Scene, given: NDArray, missing: Mask, left_out: Mask, settings: Settings, row: Row, progress: Observer | None
) -> tuple[NDArray, Mask]:
    """The result, and which of its samples are new."""
    changed = missing if settings.task == RESTORE else ~(missing | left_out)
    if not changed.any():
        row.status = "unchanged"
        return given, changed
    # Bands, rows and columns that are left out whole would only cost time, and pull their neighbours towards nothing.
    inside = _occupied(left_out)
    result = api.run(
        method_of(settings), given[inside], (missing | left_out)[inside], scene.axes, settings.seed, progress
    )
    row.method, row.reason, row.parameters = result.method, result.reason or None, result.parameters
    row.iterations, row.converged, row.seconds = result.iterations, bool(result.converged), result.seconds
    row.history = result.history
    restored = given.copy()
    restored[inside] = result.restored
    np.copyto(restored, given, where=left_out)
    for member, samples, new in zip(scene.members, scene.split(restored), scene.split(changed), strict=True):
        outputs.make_storable(samples, new, member.header, settings)
    return restored, changed


def _occupied(left_out: Mask) -> tuple:
    """The index of all positions, along each axis, that hold a sample which is not left out."""
    if not left_out.any():
        return (...,)
    axes = range(left_out.ndim)
    return np.ix_(*(~left_out.all(tuple(other for other in axes if other != n)) for n in axes))
