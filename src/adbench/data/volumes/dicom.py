"""A DICOM series, through pydicom. File names and instance numbers are not trusted for the order."""

import io
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.data.files import FileTree
from adbench.data.volumes.volume import FEWEST_SLICES, Volume, canonical, check_shape

_MAX_FILE_BYTES = 1 << 30
_TO_RAS = np.diag([-1.0, -1, 1, 1])  # DICOM's axes run to the left and the back


@dataclass(frozen=True)
class _Frame:
    file: Any
    index: int
    position: np.ndarray
    directions: np.ndarray  # along a row, then down a column
    spacing: np.ndarray  # between rows, then between columns
    slope: float
    intercept: float


def read_dicom(tree: FileTree, paths: Sequence[str]) -> Volume:
    """The one series among these files that is a volume. A localiser beside it does no harm."""
    from pydicom.errors import BytesLengthException, InvalidDicomError

    try:
        return _stack(_only_volume(_series(tree, paths)))
    except (
        InvalidDicomError,
        BytesLengthException,
        AttributeError,
        TypeError,
        ValueError,
        RuntimeError,
        EOFError,
        struct.error,
    ) as error:
        raise OSError(" ".join(str(error).split())) from error


def _series(tree: FileTree, paths: Sequence[str]) -> list[list[_Frame]]:
    import pydicom

    series: dict[str, list[_Frame]] = {}
    for path in paths:
        content = tree.read(path, _MAX_FILE_BYTES)
        if content[128:132] != b"DICM":
            raise OSError(f"{path.rpartition('/')[2]} is not DICOM")
        file = pydicom.dcmread(io.BytesIO(content))
        frames = series.setdefault(file.get("SeriesInstanceUID", ""), [])
        count = len(frames) + int(file.get("NumberOfFrames") or 1)
        check_shape((max(count, FEWEST_SLICES), file.Rows, file.Columns))
        frames.extend(_frames(file))
    return list(series.values())


def _frames(file: Any) -> Iterator[_Frame]:
    """A classic file is one frame. An enhanced one describes its frames in functional groups."""
    shared = file.get("SharedFunctionalGroupsSequence", [])
    for index, own in enumerate(file.get("PerFrameFunctionalGroupsSequence") or [[]]):
        groups = [
            tag.value[0] for each in (own, *shared) for tag in each if tag.VR == "SQ" and tag.value
        ]
        position, directions, spacing, slope, intercept = (
            next((each.get(name) for each in (*groups, file) if each.get(name) is not None), None)
            for name in (
                "ImagePositionPatient",
                "ImageOrientationPatient",
                "PixelSpacing",
                "RescaleSlope",
                "RescaleIntercept",
            )
        )
        if position is None or directions is None or spacing is None:
            raise OSError("a slice does not state its position, orientation and spacing")
        yield _Frame(
            file,
            index,
            np.array(position, float),
            np.array(directions, float).reshape(2, 3),
            np.array(spacing, float),
            float(slope or 1),
            float(intercept or 0),
        )


def _only_volume(series: list[list[_Frame]]) -> list[_Frame]:
    volumes = [
        frames
        for frames in series
        if len(frames) >= FEWEST_SLICES
        and np.allclose([frame.directions for frame in frames], frames[0].directions, atol=1e-3)
    ]
    if len(volumes) > 1:
        raise OSError(f"it holds {len(volumes)} series, and each needs a folder of its own")
    if not volumes:
        raise OSError(
            f"no series in it has {FEWEST_SLICES} parallel slices; name a whole series' folder"
        )
    return volumes[0]


def _stack(frames: list[_Frame]) -> Volume:
    across, down = frames[0].directions
    normal = np.cross(across, down)
    frames = sorted(frames, key=lambda frame: float(frame.position @ normal))
    gaps = np.diff([frame.position @ normal for frame in frames])
    if gaps.min() <= 0.8 * np.median(gaps) or gaps.max() > 1.2 * np.median(gaps):
        raise OSError("its slices are unevenly spaced, so some are missing or repeated")
    first = frames[0]
    values = np.empty((len(frames), first.file.Rows, first.file.Columns), np.float32)
    for plane, frame in zip(values, frames, strict=True):
        stored = frame.file.pixel_array.reshape(-1, *plane.shape)
        if frame.file.get("SamplesPerPixel", 1) != 1:
            raise OSError("its pixels are not grey values")
        plane[:] = stored[frame.index] * frame.slope + frame.intercept
    affine = np.eye(4)
    step = (frames[-1].position - first.position) / (len(frames) - 1)
    affine[:3] = np.column_stack(
        [step, down * first.spacing[0], across * first.spacing[1], first.position]
    )
    tesla = float(first.file.get("MagneticFieldStrength") or 0)
    # Older scanners write gauss, and some write 2.89 for a nominal 3 T.
    nominal = round(2 * (tesla / 1e4 if tesla > 100 else tesla)) / 2
    return canonical(values, _TO_RAS @ affine, "DICOM", nominal or None)
