"""The Kaggle 4-class set: 200 people with 32 slices each, and no subject IDs."""

from pathlib import Path, PurePosixPath

import pandas as pd

from adbench.data.classes import CDR_CLASSES, by_severity, diagnosis_named
from adbench.data.dataset import Dataset
from adbench.data.files import FileTree
from adbench.data.images import is_image
from adbench.errors import InputError, listing

HANDLE = "marcopinamonti/alzheimer-mri-4-classes-dataset"
SLICES_PER_SUBJECT = 32


def read_kaggle(root: Path | None) -> Dataset:
    """Pool every image below the root. The shipped train and test folders share all 200 people."""
    tree = FileTree(root or _download())
    paths = [path for path in tree.paths if is_image(path)]
    if not paths:
        raise InputError(
            f"There are no images in {tree.root}. Give the Kaggle set's folder or zip as data.root."
        )
    labels = [_class_of(PurePosixPath(tree.root.name, path)) for path in paths]
    if strays := [path for path, label in zip(paths, labels, strict=True) if label is None]:
        raise InputError(
            "These images are in none of the Kaggle set's class folders (NonDemented, VeryMildDemented, "
            f"MildDemented, ModerateDemented): {listing(strays, 5)}. Move them, or check data.root."
        )
    manifest = pd.DataFrame({"path": paths, "label": labels, "digest": tree.digests(paths)})
    dataset = Dataset(
        title="the Kaggle 4-class set",
        manifest=manifest,
        classes=by_severity(manifest["label"]),
        read=tree.read_image,
        slices_per_subject=SLICES_PER_SUBJECT,
    )
    if repeats := int(manifest["digest"].duplicated().sum()):
        dataset = dataset.with_note(
            f"{repeats:,} files are exact copies of others, and count as images too."
        )
    if others := [path for path in tree.paths if not is_image(path)]:
        dataset = dataset.with_note(
            f"Files that are not images were not used: {listing(others, 5)}."
        )
    return dataset


def _class_of(path: PurePosixPath) -> str | None:
    diagnoses = map(diagnosis_named, reversed(path.parts[:-1]))
    return next((diagnosis for diagnosis in diagnoses if diagnosis in CDR_CLASSES), None)


def _download() -> Path:
    import kagglehub

    try:
        return Path(kagglehub.dataset_download(HANDLE))
    except Exception as error:  # kagglehub's failures share no narrower base
        raise InputError(
            f"Could not download the Kaggle set ({type(error).__name__}). Fetch the zip from "
            f"https://www.kaggle.com/datasets/{HANDLE} on a machine with a network, save it as "
            "data/kaggle-4class.zip, and add data.root=data/kaggle-4class.zip to this command."
        ) from error
