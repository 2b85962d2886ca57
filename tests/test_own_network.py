import json
import shutil
from pathlib import Path

import pytest

from adbench import load_method
from adbench.errors import InputError

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples/own_network"


def test_the_documented_example_learns_takes_a_head_and_is_rerun_after_an_edit(
    command, tiny, tmp_path, monkeypatch
):
    page = (ROOT / "docs/adding-a-model.md").read_text(encoding="utf-8")
    assert all((EXAMPLE / name).read_text() in page for name in ("tiny_net.py", "model/tiny.yaml"))
    own = shutil.copytree(EXAMPLE, tmp_path / "own")
    monkeypatch.syspath_prepend(own)
    arguments = (
        "--config-dir",
        own,
        "model=tiny",
        "data.slices=2",
        "protocol.folds=2",
        "batch_size=8",
        "xai.seconds=0",
    )

    assert command(*arguments)[0] == 0
    (folder,) = Path("results").iterdir()
    assert json.loads((folder / "metrics.json").read_text())["subject"]["auroc"]["value"] > 0.8
    with pytest.raises(InputError, match="trusted=True"):
        load_method(folder)
    assert type(load_method(folder, trusted=True).net).__name__ == "TinyNet"

    once = (*arguments, "head=nnn", "selector=cfo", "protocol.only_fold=0")
    assert command(*once)[0] == 0
    assert "already finished" in command(*once)[1]
    with (own / "tiny_net.py").open("a") as source:
        source.write("# edited\n")
    assert "already finished" not in command(*once)[1]
