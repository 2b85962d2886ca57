"""Each distinct picture or volume, decoded once for a size and memory-mapped from the cache."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import joblib
import numpy as np
import pandas as pd
import PIL
from PIL import Image
from tqdm import tqdm

from adbench.data.io.images import resize
from adbench.data.stacks import Alignment, Shape, VolumeFile, ordered_stacks, stacked
from adbench.errors import InputError, listing
from adbench.store.cache import Entry
from adbench.store.files import fingerprint

THUMBNAIL_SIZE = 128  # at which pictures are first checked, and compared with each other
_DECODER_VERSION = 3  # raise it when the same file would decode to other pixels
_MOST_THREADS = 8  # each may hold a whole volume


def in_parallel[Item, Result](
    work: Callable[[Item], Result],
    items: Sequence[Item],
    title: str,
    chunk: int = 1,
    threads: int | None = None,
) -> Iterator[Result]:
    """Results in order, with a progress bar. Threads serve, because the decoders release the GIL."""
    chunks = [items[start : start + chunk] for start in range(0, len(items), chunk)]
    pool = ThreadPoolExecutor(threads or min(joblib.cpu_count(), _MOST_THREADS))
    try:
        with tqdm(desc=title, total=len(items), leave=False, disable=None, delay=0.5) as bar:
            for results in pool.map(lambda some: [work(item) for item in some], chunks):
                bar.update(len(results))
                yield from results
    finally:
        pool.shutdown(cancel_futures=True)


class MapsItsFiles:
    """Another process maps the cache's files itself, instead of being sent a copy of their bytes."""

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, Any]]:
        files = {
            name: (value.filename, value.shape)
            for name, value in vars(self).items()
            if isinstance(value, np.memmap) and value.filename
        }
        return vars(self) | dict.fromkeys(files), files

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
        vars(self).update(state[0])
        for name, (path, shape) in state[1].items():
            vars(self)[name] = np.memmap(path, np.uint8, "r", shape=shape)


@dataclass(frozen=True)
class Pixels(MapsItsFiles):
    """``distinct[position[i]]`` is the picture, or the volume, of manifest row ``i``.

    ``key`` changes whenever a value in ``distinct`` could.
    """

    distinct: np.ndarray
    position: np.ndarray
    key: str


class Pictures:
    """A source's distinct pictures, in the order of their digests, which no renaming changes.

    Every task and split of one data set shares them. ``variant`` names any choice that makes
    ``read`` give other pixels for the same digests. ``heads`` has, by the path of each slice that
    was cut from a volume, that volume.
    """

    def __init__(
        self,
        rows: pd.DataFrame,
        read: Callable[[str], Image.Image],
        variant: str = "",
        heads: Mapping[str, VolumeFile] | None = None,
    ) -> None:
        self.paths = rows.drop_duplicates("digest").set_index("digest")["path"].sort_index()
        self.read, self.variant, self.heads = read, variant, heads or {}
        self._decoder = (_DECODER_VERSION, PIL.__version__, variant)
        self._decoded: dict[int, tuple[np.ndarray, pd.DataFrame]] = {}

    @cached_property
    def key(self) -> str:
        return fingerprint(*self._decoder, self.paths.index.tolist())

    @cached_property
    def alignments(self) -> dict[str, Alignment]:
        """By its path, each volume that standard preprocessing saw, even if it was then left out."""
        return {
            path.rpartition("#")[0]: head.alignment
            for path, head in self.heads.items()
            if head.alignment
        }

    def alignment_of(self, rows: pd.DataFrame) -> pd.Series:
        """Each row's ``Alignment``, or None where it comes from no aligned scan."""
        heads = map(self.heads.get, rows["path"])
        return pd.Series([head and head.alignment for head in heads], rows.index, object)

    def pixels(self, digests: pd.Series, size: int) -> Pixels:
        """The pictures of these digests, resized: ``distinct`` is (pictures, size, size) bytes.

        Raises InputError if one of them cannot be read.
        """
        position = self.paths.index.get_indexer(digests)
        distinct, facts = self._at(size)
        problems = facts["problem"][facts["problem"] != ""]
        if wanted := [
            f"{self.paths[digest]} ({problem})"
            for digest, problem in problems[problems.index.isin(digests)].items()
        ]:
            raise InputError(f"Cannot read {listing(wanted)}. The same command tries again.")
        # What is computed from an array with blanks must not be reused once they are filled.
        blanks = f"-{fingerprint(problems.index.tolist())}" if len(problems) else ""
        return Pixels(distinct, position, f"{self.key}-{size}{blanks}")

    def volumes(self, rows: pd.DataFrame, shape: Shape) -> Pixels:
        """Each row's whole scan, as (scans, depth, height, width) bytes.

        ``rows`` has a ``path`` and a ``digest`` for each slice. A volume file gives its whole head,
        and the flat images of a scan give their stack. The key is a digest of the voxels alone.
        """
        rows = rows.reset_index(drop=True)
        is_cut = rows["path"].map(self.heads.__contains__).astype(bool)
        cut = rows[is_cut]
        files = [scan for _, scan in cut.groupby(pd.factorize(cut["path"].map(self.heads.get))[0])]
        scans = sorted(files + ordered_stacks(rows[~is_cut]), key=lambda scan: scan.index.min())
        position = np.empty(len(rows), np.intp)
        for number, scan in enumerate(scans):
            position[scan.index] = number

        def read(scan: pd.DataFrame) -> np.ndarray:
            first = scan["path"].iloc[0]
            try:
                if first in self.heads:
                    return self.heads[first].read(shape)
                return stacked([self.read(path) for path in scan["path"]], shape)
            except OSError as error:
                raise InputError(f"Cannot read the scan of {first} ({error}).") from error

        def fill(append: Callable[[bytes], object]) -> dict[str, Any]:
            digest = hashlib.sha256(str(tuple(shape)).encode())
            for volume in in_parallel(read, scans, "Reading volumes"):
                append(content := volume.tobytes())
                digest.update(content)
            return {"digest": digest.hexdigest()}

        sources = [
            head.key if (head := self.heads.get(scan["path"].iloc[0])) else scan["digest"].tolist()
            for scan in scans
        ]
        entry = Entry("volumes", (self._decoder, sources, shape))
        distinct, facts = entry.mapped((len(scans), *shape), fill)
        return Pixels(distinct, position, facts["digest"])

    def metadata(self) -> pd.DataFrame:
        """By digest, each picture's ``size`` and ``format``, or the ``problem`` with reading it."""
        return self._at(THUMBNAIL_SIZE)[1]

    def _at(self, size: int) -> tuple[np.ndarray, pd.DataFrame]:
        if size not in self._decoded:
            distinct, record = Entry("pixels", (self.key, size)).mapped(
                (len(self.paths), size, size),
                partial(self._decode_all, size),
                lambda record: self._fails_as_recorded(record["facts"], size),
            )
            facts = pd.DataFrame(record["facts"], self.paths.index, ["size", "format", "problem"])
            self._decoded[size] = distinct, facts
        return self._decoded[size]

    def _fails_as_recorded(self, facts: list[list[str]], size: int) -> bool:
        """Whether each picture that could not be read still fails in the same way."""
        return all(
            self._decode(path, size)[1] == fact
            for path, fact in zip(self.paths, facts, strict=True)
            if fact[-1]
        )

    def _decode(self, path: str, size: int) -> tuple[bytes, list[str]]:
        try:
            image = self.read(path)
        except OSError as error:
            return bytes(size * size), ["", "", error.strerror or str(error) or "unreadable"]
        facts = ["{}×{}".format(*image.size), image.info.get("stored_as", ""), ""]
        return resize(image, size).tobytes(), facts

    def _decode_all(self, size: int, append: Callable[[bytes], object]) -> dict[str, Any]:
        facts = []
        for content, fact in in_parallel(
            lambda path: self._decode(path, size), self.paths.tolist(), "Reading images", 64
        ):
            append(content)
            facts.append(fact)
        return {"facts": facts}
