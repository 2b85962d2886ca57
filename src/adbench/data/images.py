"""From an image file's bytes to 8-bit grey."""

import io
from pathlib import PurePosixPath

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

MAX_IMAGE_BYTES = 256 << 20
MAX_IMAGE_SIDE = 8192
_SUFFIXES = {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".tif", ".tiff", ".webp"}
_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")


def is_image(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _SUFFIXES


def decode_grey(content: bytes) -> Image.Image:
    """Raises OSError, with the reason, for anything but one picture within the limits."""
    try:
        image: Image.Image = Image.open(io.BytesIO(content), formats=_FORMATS)
        if max(image.size) > MAX_IMAGE_SIDE:
            raise OSError(f"a side is longer than the limit of {MAX_IMAGE_SIDE:,} pixels")
        if getattr(image, "n_frames", 1) > 1:
            raise OSError("it holds several frames, where one slice is expected")
        stored_as = f"{image.format} {image.mode}"
        ImageOps.exif_transpose(image, in_place=True)
        grey = _to_grey(image)
        grey.info["stored_as"] = stored_as
        return grey
    except UnidentifiedImageError as error:
        raise OSError("not an image") from error
    except (Image.DecompressionBombError, SyntaxError, ValueError) as error:
        raise OSError(str(error)) from error


def _to_grey(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow would clip these at 255. Scanners often store 12 bits in a 16-bit file.
        values = np.nan_to_num(np.asarray(image, dtype=np.float64), posinf=0).clip(0)
        peak = values.max()
        white = next((top for top in (1, 255, 4095, 65535) if peak <= top), peak)
        return Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image.convert("L")


def resize(image: Image.Image, size: int) -> np.ndarray:
    return np.asarray(image.resize((size, size), Image.Resampling.BILINEAR))
