"""From the paths of images and volumes to a row and a picture for each slice."""

import hashlib
from dataclasses import dataclass, field

import pandas as pd
from PIL import Image

from adbench.data.io.images import decode_grey, is_deep, is_image
from adbench.data.io.parquet import PARQUET_ROW, PictureFiles
from adbench.data.omissions import MISSING, UNREADABLE, UNUSED, Omissions
from adbench.data.pictures import Pictures
from adbench.data.volumes.scans import Scans
from adbench.data.volumes.slicing import Slicing


@dataclass
class PictureReader:
    """Reads images and volumes, recording unusable files in ``omissions`` and remarks in ``notes``."""

    files: PictureFiles
    omissions: Omissions = field(default_factory=Omissions)
    notes: list[str] = field(default_factory=list)

    def read(self, entries: pd.DataFrame, slicing: Slicing) -> tuple[pd.DataFrame, Pictures]:
        """A row for each readable image and each slice of a volume."""
        flat = (
            entries["path"]
            .map(lambda path: is_image(path) or bool(PARQUET_ROW.fullmatch(path)))
            .astype(bool)
        )
        by_bit_depth = slicing.scaling == "bit_depth"
        scans = Scans(self.files.tree, slicing)
        slices = self._slices(entries[~flat], scans)
        images = self._with_digests(entries[flat])
        rows = pd.concat(
            [each for each in (images, slices) if len(each)] or [images], ignore_index=True
        )
        if "tail" in rows:
            rows = rows.sort_values("path", key=lambda paths: paths.str.len(), kind="stable")
            twice = rows.duplicated(["tail", "digest", *rows.columns.intersection(["slice"])])
            rows = self.omissions.leave_out(rows, twice, UNUSED, "a second copy of the same files")
        whole = {path: scans.volume_file(path) for path in slices["volume"].unique()}
        heads = dict(zip(slices["path"], map(whole.__getitem__, slices["volume"]), strict=True))
        digests = dict(zip(rows["path"], rows["digest"], strict=True))

        def read(path: str) -> Image.Image:
            if path in heads:
                picture = scans.picture(path)
                content = picture.tobytes()
            else:
                content = self.files.read(path)
                picture = decode_grey(content, by_bit_depth)
            # Or the cache would keep the new pixels under the old digest.
            if hashlib.sha256(content).hexdigest() != digests[path]:
                raise OSError("it changed while adbench was running")
            return picture

        pictures = Pictures(rows, read, slicing.scaling, heads)
        if rows.empty:
            return rows, pictures
        metadata = pictures.metadata().loc[rows["digest"]].set_axis(rows.index)
        if (deep := metadata["format"].map(is_deep).sum()) and not by_bit_depth:
            self.notes.append(
                f"{deep:,} images have more than 8 bits. Each was scaled by its own range of values."
            )
        rows = rows.combine_first(metadata[["size", "format"]])
        return self.omissions.leave_out(
            rows, metadata["problem"] != "", UNREADABLE, metadata["problem"]
        ).copy(), pictures

    def _with_digests(self, images: pd.DataFrame) -> pd.DataFrame:
        digests = {}
        for path in images["path"]:
            try:
                digests[path] = hashlib.sha256(self.files.read(path)).hexdigest()
            except FileNotFoundError, NotADirectoryError:
                self.omissions.add(MISSING, [path], "there is no such file")
            except OSError as error:
                self.omissions.add(UNREADABLE, [path], error.strerror or str(error))
        return images[images["path"].isin(digests)].assign(
            digest=images["path"].map(digests).dropna()
        )

    def _slices(self, volumes: pd.DataFrame, scans: Scans) -> pd.DataFrame:
        absent = volumes["path"].map(lambda path: not scans.exists(path)).astype(bool)
        volumes = self.omissions.leave_out(volumes, absent, MISSING, "there is no such file")
        slices, problems, notes = scans.slice_all(volumes["path"].tolist())
        self.notes += notes
        for path, problem in problems.items():
            self.omissions.add(UNREADABLE, [path], problem)
        stated = volumes.set_index("path").reindex(slices["volume"]).reset_index(drop=True)
        # A scanner's own field strength is surer than a table's.
        rows = slices.combine_first(stated)
        return rows.assign(
            path=[
                f"{path}#{index:03d}"
                for path, index in zip(slices["volume"], slices["slice"], strict=True)
            ]
        )
