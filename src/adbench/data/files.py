"""A folder or a zip, read in place through one interface."""

import hashlib
import os
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from PIL import Image

from adbench.data.images import MAX_IMAGE_BYTES, decode_grey
from adbench.errors import InputError, listing

_LITTER = {"__macosx", "thumbs.db", "desktop.ini"}


def _is_litter(part: str) -> bool:
    return part.startswith(".") or part.lower() in _LITTER


class FileTree:
    """``paths`` lists the files below the root, with forward slashes and without system litter."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._archive: zipfile.ZipFile | None = None
        if root.is_dir():
            names = list(self._walk())
        elif not root.exists():
            raise InputError(f"{root} does not exist. Give the data's folder or zip as data.root.")
        else:
            try:
                self._archive = zipfile.ZipFile(root)
            except (zipfile.BadZipFile, OSError) as error:
                raise InputError(
                    f"{root} is neither a folder nor a readable zip ({error})."
                ) from error
            self._members = {
                member.filename.replace("\\", "/").removeprefix("./"): member
                for member in self._archive.infolist()
                if not member.is_dir()
            }
            names = list(self._members)
        self.paths = sorted(n for n in names if not any(map(_is_litter, PurePosixPath(n).parts)))

    def _walk(self) -> Iterable[str]:
        def refuse(error: OSError) -> None:
            raise InputError(f"Cannot list {error.filename}: {error.strerror}.")

        for folder, children, files in os.walk(self.root, onerror=refuse, followlinks=True):
            here = Path(folder)
            if here.is_symlink() and any(here.samefile(parent) for parent in here.parents):
                raise InputError(f"{here} links back to a folder that contains it.")
            children[:] = [child for child in children if not _is_litter(child)]
            prefix = here.relative_to(self.root)
            yield from ((prefix / name).as_posix() for name in files)

    def read(self, path: str, limit: int = MAX_IMAGE_BYTES) -> bytes:
        """Raises OSError for a file that is damaged or larger than the limit."""
        size = self._members[path].file_size if self._archive else (self.root / path).stat().st_size
        if size > limit:
            raise OSError(f"larger than the limit of {limit >> 20} MiB")
        if self._archive is None:
            return (self.root / path).read_bytes()
        try:
            return self._archive.read(self._members[path])
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise OSError(str(error)) from error

    def read_image(self, path: str) -> Image.Image:
        return decode_grey(self.read(path))

    def digests(self, paths: Iterable[str]) -> list[str]:
        digests, problems = [], []
        for path in paths:
            try:
                digests.append(hashlib.sha256(self.read(path)).hexdigest())
            except OSError as error:
                problems.append(f"{path} ({error})")
        if problems:
            raise InputError(f"Cannot read {listing(problems)}. Replace or remove these files.")
        return digests
