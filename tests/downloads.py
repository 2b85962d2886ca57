"""Small invented heads, saved as the real downloads are."""

import io

import nibabel
import numpy as np
import pydicom
from PIL import Image
from scipy.ndimage import gaussian_filter

from adbench.data.phantom import draw_phantom

AFFINE = np.diag([4.0, 4, 4, 1])


def head(person):
    """A RAS volume with the person's own texture, and a bright spot on their left."""
    x, y, z = np.ogrid[-1:1:44j, -1:1:52j, -1:1:40j]
    texture = gaussian_filter(np.random.default_rng(person).normal(size=(44, 52, 40)), 1)
    values = (500 + 100 * texture / texture.std()).clip(200, 800)
    values[8:12, 24:28, 16:24] = 1500
    return (values * (x**2 + y**2 + z**2 < 0.8)).astype(np.int16)


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write(path, text):
    made(path).write_text(text, encoding="utf-8")
    return path


def save_nifti(path, values, affine=AFFINE):
    nibabel.save(nibabel.Nifti1Image(values, affine), made(path))


def save_analyze(path, values, affine=AFFINE):
    header = nibabel.AnalyzeHeader(endianness=">")
    header.set_data_dtype(np.int16)
    nibabel.save(nibabel.AnalyzeImage(values[..., None], affine, header), made(path))


def dicom_file(pixels, series):
    file = pydicom.Dataset()
    file.SOPClassUID, file.SOPInstanceUID = pydicom.uid.MRImageStorage, "1.2.3"
    file.SeriesInstanceUID, file.MagneticFieldStrength = series, 2.89
    file.set_pixel_data(np.ascontiguousarray(pixels, np.int16), "MONOCHROME2", 16)
    return file


def save_dicom(folder, values, name="{}.dcm", series="1.2.3"):
    """Sagittal slices of a volume with AFFINE, under names in random order."""
    numbers = np.random.default_rng(0).permutation(len(values))
    for x, plane in enumerate(values):
        file = dicom_file(plane[::-1, ::-1].T * 2 + 10, series)
        file.ImageOrientationPatient, file.PixelSpacing = [0, 1, 0, 0, 0, -1], [4, 4]
        file.ImagePositionPatient = [-4 * x, -4 * (plane.shape[0] - 1), 4 * (plane.shape[1] - 1)]
        file.RescaleSlope, file.RescaleIntercept = 0.5, -5
        file.save_as(made(folder / name.format(numbers[x])), enforce_file_format=True)


def slices(person, count=2):
    pixels = draw_phantom(np.random.default_rng(person), count, person % 2).pixels
    return [Image.fromarray(picture) for picture in pixels]


def encoded(image, format="JPEG"):
    content = io.BytesIO()
    image.save(content, format, quality=92)
    return content.getvalue()


def save_people(root, people, name):
    """``name`` takes a person's number and a slice's, and gives a path."""
    for person in people:
        for index, picture in enumerate(slices(person)):
            picture.save(made(root / name(person, index)))
    return root
