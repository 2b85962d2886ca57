"""NIfTI and Analyze volumes, through nibabel."""

import gzip
import re
from contextlib import ExitStack
from typing import Any

import nibabel
import numpy as np
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError

from adbench.data.archives import DAMAGED
from adbench.data.files import FileTree
from adbench.data.volumes.volume import Volume, canonical, check_shape

NIFTI = re.compile(r"\.(nii|hdr|img)(\.gz)?$", re.IGNORECASE)
# OASIS-1's SUBJ_111 volumes run to the front, the top and the left, and Analyze cannot say so.
_OASIS_NATIVE = np.array([[0, 0, -1, 0], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1.0]])


def files_of(path: str) -> dict[str, str]:
    """The files that make up a volume, by nibabel's names for their roles."""
    pair = re.fullmatch(r"(.*\.)(hdr|img)(\.gz)?", path, re.IGNORECASE)
    if pair is None:
        return {"image": path}
    case = str.upper if pair[2].isupper() else str.lower
    return {
        role: pair[1] + case(suffix) + (pair[3] or "")
        for role, suffix in (("header", "hdr"), ("image", "img"))
    }


def read_nifti(tree: FileTree, path: str) -> Volume:
    try:
        with ExitStack() as stack:
            streams: dict[str, Any] = {}
            for role, name in files_of(path).items():
                stream = stack.enter_context(tree.open(name))
                streams[role] = (
                    gzip.GzipFile(fileobj=stream) if name.lower().endswith(".gz") else stream
                )
            image = _open(streams)
            check_shape(image.shape)
            if image.get_data_dtype().kind not in "iuf":
                raise OSError("its voxels are not grey values")
            values = np.asanyarray(image.dataobj)
            streams["image"].read(1 << 20)  # only at its end does a stream test its checksum
    except (*DAMAGED, HeaderDataError, WrapStructError, ValueError) as error:
        raise OSError(str(error)) from error
    if isinstance(image, nibabel.Nifti1Pair):
        oriented, format = bool(image.header["qform_code"] or image.header["sform_code"]), "NIfTI"
    elif "_sbj_111" in path.lower():
        return canonical(values, _OASIS_NATIVE * [*image.header.get_zooms()[:3], 1], "Analyze")
    else:
        oriented, format = "_t88_" in path.lower(), "Analyze"
    doubts = () if oriented else ("state no orientation, so LAS was assumed: check their slices",)
    return canonical(values, image.affine, format, doubts=doubts)


def _open(streams: dict[str, Any]) -> Any:
    kinds: Any = (
        (nibabel.Nifti1Pair, nibabel.Nifti2Pair, nibabel.AnalyzeImage)
        if "header" in streams
        else (nibabel.Nifti1Image, nibabel.Nifti2Image)
    )
    start = streams.get("header", streams["image"]).read(1024)
    for kind in kinds:
        if kind.header_class.may_contain_header(start):
            return kind.from_file_map(kind.make_file_map(streams), mmap=False)
    raise OSError("not a NIfTI or Analyze file")
