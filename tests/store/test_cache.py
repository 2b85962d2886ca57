import os
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest
import torch
from downloads import head, save_nifti

from adbench.cli import cache as command
from adbench.data.sources.loose import read_loose
from adbench.data.volumes.slicing import Slicing
from adbench.errors import InputError
from adbench.methods.reuse import Reuse
from adbench.store import cache
from adbench.store.cache import Entry, cached_arrays

HOLD = """
import sys
from adbench.store.cache import Entry
values, _ = Entry("pixels", 1).mapped((9000,), lambda append: {"size": append(bytes(9000))})
print(values.filename, flush=True)
sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("ADBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("ADBENCH_CACHE_GB", str(35_000 / cache.GB))
    return tmp_path / "cache"


def is_computed(key):
    """Use an entry of 10 kB, of which three fit."""
    calls = []
    wanted = np.full(10_000, key, np.uint8)
    found = cached_arrays("scans", key, lambda: calls.append(key) or {"values": wanted})
    np.testing.assert_array_equal(found["values"], wanted)
    return bool(calls)


def test_the_least_recently_used_entry_is_evicted(root):
    assert all(map(is_computed, (1, 2, 3)))
    for seal in root.rglob(".seal"):
        os.utime(seal, (1000, 1000))
    assert [is_computed(key) for key in (1, 3, 4, 1, 3, 2)] == [0, 0, 1, 0, 0, 1]
    assert 30_000 < cache.summary()["scans"] <= 35_000


@pytest.mark.parametrize("name", ["values.npy", "facts.json", ".seal"])
@pytest.mark.parametrize("damage", [lambda old: old[:-1], lambda old: old[:-1] + b"\xff", None])
def test_a_damaged_entry_is_rebuilt(root, name, damage):
    is_computed(1)
    (path,) = root.rglob(name)
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    assert [is_computed(1), is_computed(1)] == [True, False]


def test_a_failure_is_not_cached_and_objects_are_not_pickled():
    with pytest.raises(ValueError, match="pickle"):
        cached_arrays("scans", 1, lambda: {"values": np.array([object()])})
    assert is_computed(1)


def test_a_mapped_file_stays_for_as_long_as_its_array():
    values, _ = Entry("pixels", 1).mapped((9,), lambda append: {"size": append(bytes(9))})
    path, view = Path(values.filename), values[1:]
    del values
    cache.clear()
    assert path.exists()
    del view
    cache.clear()
    assert not path.exists()


@pytest.mark.parametrize("killed", [True, False])
def test_another_process_keeps_what_it_uses_until_it_ends(killed):
    with subprocess.Popen(
        [sys.executable, "-c", HOLD],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"ADBENCH_CACHE_GB": "0"},
    ) as job:
        path = Path(job.stdout.readline().strip())
        assert (cache.clear(), path.is_file()) == (0, True)
        if killed:
            job.kill()
    assert path.exists() == killed
    cache.clear()
    assert not path.exists()


def test_a_cohort_larger_than_the_limit_is_sliced_once(tmp_path, monkeypatch):
    for number in range(20):
        save_nifti(tmp_path / f"scans/{number}.nii", head(number))
    monkeypatch.setenv("ADBENCH_CACHE_GB", "0")
    calls, cut = [], Slicing.__call__
    monkeypatch.setattr(Slicing, "__call__", lambda *given: calls.append(1) or cut(*given))
    rows, pictures, _ = read_loose([tmp_path / "scans"], Slicing(count=2, voxel_mm=4), False)
    assert pictures.pixels(rows["digest"], 16).distinct.any(axis=(1, 2)).all()
    assert len(calls) == 20


def test_a_scans_slices_are_checked_once_however_many_scans_there_are(tmp_path, monkeypatch):
    for number in range(20):
        save_nifti(tmp_path / f"scans/{number}.nii", head(number))
    kinds, read = [], cache.Entry.read
    monkeypatch.setattr(
        cache.Entry, "read", lambda entry: kinds.append(entry.path.parent.name) or read(entry)
    )
    read_loose([tmp_path / "scans"], Slicing(count=8, voxel_mm=4), False)
    assert kinds.count("scans") == 20


def test_an_earlier_releases_entries_go_first_and_other_files_never(root, capsys):
    old = [f"pixels/{'a' * 64}-128.u8", f"archives/{'b' * 64}/scan.nii"]
    others = ["notes.txt", "scans/sub-01.npz", f"mine/{'c' * 64}.npz", "entries/scans/mine/a"]
    for name in old + others:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(bytes(6000))
    assert cache.summary() == {"archives": 6000, "pixels": 6000}
    assert [is_computed(key) for key in (1, 2, 3, 1)] == [1, 1, 1, 0]
    assert list(cache.summary()) == ["scans"]
    assert command.main(Namespace(clear=True)) == 0
    assert str(root) in capsys.readouterr().out
    assert not cache.summary()
    assert all((root / name).exists() for name in others)


@pytest.mark.parametrize("text", ["lots", "-1", "nan"])
def test_a_limit_that_is_no_size_is_refused(monkeypatch, text):
    monkeypatch.setenv("ADBENCH_CACHE_GB", text)
    with pytest.raises(InputError, match="ADBENCH_CACHE_GB"):
        is_computed(1)


def test_features_are_extracted_once_for_each_image_unless_damaged(root):
    class Rows(list):
        def batches(self, size):
            return torch.stack(self).split(2)

    images, extractor, seen = torch.rand(6, 1, 4, 4), torch.nn.Flatten(), []
    extractor.register_forward_hook(lambda _, given, output: seen.append(len(output)))

    def extracted(chosen):
        seen.clear()
        found = Reuse().features(extractor, "flat", Rows(images[chosen]), "cpu", lambda *_: None)
        assert torch.equal(found, images[chosen].flatten(1))
        return sum(seen)

    assert [extracted(chosen) for chosen in ([0, 1, 2], [2, 3, 0, 4], [4, 1])] == [3, 2, 0]
    for path in root.rglob("vectors.npy"):
        path.write_bytes(path.read_bytes()[:-4] + bytes(4))
    assert [extracted(chosen) for chosen in ([1, 4, 5], [5, 4, 1])] == [3, 0]
