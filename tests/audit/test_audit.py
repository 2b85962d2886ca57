import itertools

import numpy as np
import pandas as pd
import pytest
from downloads import made, save_people, slices, write
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from sklearn.tree import DecisionTreeClassifier

from adbench.audit.shortcuts import find_shortcuts, lookup_accuracy
from adbench.data.identity import neighbours
from adbench.data.identity.neighbours import nearest_pairs
from adbench.errors import InputError

PATTERN = r"data.subject_pattern=p\d+"


@pytest.fixture
def clean(tmp_path):
    return save_people(
        tmp_path / "set",
        range(20),
        lambda p, i: f"{'test' if p > 13 else 'train'}/{['CN', 'AD'][p % 2]}/p{p}_{i}.png",
    )


@given(st.integers(1, 400), st.integers(1, 6), st.integers(1, 50))
def test_the_blockwise_search_equals_a_full_sort(total, count, groups):
    rng = np.random.default_rng(total)
    vectors, group = (
        rng.normal(size=(total, 6)).astype(np.float32),
        rng.integers(groups, size=total),
    )
    scores = np.where(group[:, None] == group, -np.inf, vectors @ vectors.T)
    wanted = {
        tuple(sorted((i, j)))
        for i, row in enumerate(scores)
        for j in np.argsort(-row)[:count]
        if row[j] > -np.inf
    }
    assert set(map(tuple, nearest_pairs(vectors, count, group).tolist())) == wanted


@pytest.mark.parametrize("group_size", [1, 40, 1000])
def test_the_index_finds_planted_copies_and_keeps_out_of_a_vectors_group(monkeypatch, group_size):
    monkeypatch.setattr(neighbours, "_MOST_COMPARED", 0)
    rng = np.random.default_rng(0)
    vectors = np.tile(rng.normal(size=(1000, 48)), (2, 1)) + 0.3 * rng.normal(size=(2000, 48))
    vectors = np.float32(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    group = np.arange(2000) // group_size
    pairs = nearest_pairs(vectors, 3, group)
    assert (group[pairs[:, 0]] != group[pairs[:, 1]]).all()
    assert (pairs[:, 1] - pairs[:, 0] == 1000).sum() == 1000
    np.testing.assert_array_equal(pairs, nearest_pairs(vectors, 3, group))


def test_a_sound_split_passes(clean, command):
    code, out, _ = command("audit", clean, PATTERN, "--out", "out")
    assert code == 0
    assert "0 of 20 subjects are on both sides" in out
    assert "caution" not in out


@pytest.mark.parametrize(
    ("change", "counted"),
    [
        (lambda image: image, "1 exact"),
        (ImageOps.mirror, "are flipped"),
        (lambda image: image.rotate(6, Image.BILINEAR).resize((150, 170)), "rotated"),
    ],
)
def test_a_copy_under_another_id_is_a_leak_and_stays_on_one_side(
    clean, command, run_on, change, counted
):
    change(slices(0)[0]).save(clean / "test/AD/p99_0.png")
    for settings in ([], [PATTERN]):
        code, out, _ = command("audit", clean, "--out", "out", *settings)
        assert code == 1
        assert counted in out
        assert "Conflicting labels" in out
    pair = pd.read_csv("out/evidence.csv").iloc[0]
    assert {pair["one"], pair["other"]} == {"train/CN/p0_0.png", "test/AD/p99_0.png"}
    for seed in range(3):
        splits = run_on("folder", clean, PATTERN, f"split_seed={seed}", "model=majority").splits()
        assert (
            splits[splits["subject"].isin(["p0", "p99"])].groupby("fold")["role"].nunique() == 1
        ).all()


def test_blank_slices_and_a_shared_template_tie_nobody_together(tmp_path, run_on):
    template, rng = np.asarray(slices(0)[0]), np.random.default_rng(0)
    for person in range(8):
        noisy = (template + rng.normal(0, 6, template.shape)).clip(0, 255).astype(np.uint8)
        Image.fromarray(noisy).save(made(tmp_path / f"set/{person % 2}/p{person}_0.png"))
        Image.new("L", (64, 64)).save(tmp_path / f"set/{person % 2}/p{person}_1.png")
    folder = run_on("folder", tmp_path / "set", PATTERN)
    assert "group" not in folder.manifest()
    assert any("8 subjects look as alike" in note for note in folder.provenance()["data"]["notes"])
    for path in (tmp_path / "set").rglob("*_0.png"):
        Image.fromarray(template).save(path)
    with pytest.raises(InputError, match="linked subjects count as one"):
        run_on("folder", tmp_path / "set", PATTERN)


def test_shortcuts_in_files_and_tables_are_found(clean, command):
    rows = ["path,label,subject,age,sex,site,field strength"]
    for path in sorted(clean.rglob("*.png")):
        person, ill = int(path.stem[1:-2]), path.parent.name == "AD"
        if ill:
            Image.open(path).resize((100, 100)).save(path := path.with_suffix(".jpg"))
        about = [60 + person + 25 * ill, "FM"[person // 2 % 2], "ab"[ill], ["1.5T", "3"][ill]]
        rows.append(",".join(map(str, [path, path.parent.name, person, *about])))
    code, out, _ = command("audit", write(clean / "table.csv", "\n".join(rows)))
    assert code == 0
    found = {
        line.split("Shortcut: ")[1].split(" alone")[0]
        for line in out.splitlines()
        if "Shortcut:" in line
    }
    assert found == {"image size", "file format", "site", "field strength", "age"}


def test_unrelated_facts_are_rarely_called_shortcuts():
    rng = np.random.default_rng(0)
    tables = [
        pd.DataFrame(
            {
                "label": rng.choice(["a", "b"], 60),
                "site": rng.integers(9, size=60),
                "age": rng.normal(70, 8, 60),
            }
        )
        for _ in range(30)
    ]
    assert sum(each.found for table in tables for each in find_shortcuts(table, ("a", "b"))) <= 2


def test_the_lookup_is_a_decision_tree_tested_on_one_person_of_each_class():
    labels = np.repeat([0, 1, 2], [6, 4, 3])
    values = np.eye(2)[[0, 0, 0, 0, 1, 1, 0, 1, 1, 1, 0, 1, 1]]
    recalls = []
    for held in map(list, itertools.product(*(np.flatnonzero(labels == c) for c in range(3)))):
        tree = DecisionTreeClassifier(class_weight="balanced")
        tree.fit(np.delete(values, held, 0), np.delete(labels, held))
        shares = tree.predict_proba(values[held])
        best = np.isclose(shares, shares.max(1, keepdims=True))
        recalls.append(best.diagonal() / best.sum(1))
    counts = pd.crosstab(values.argmax(1), labels).to_numpy()
    assert lookup_accuracy(counts) == pytest.approx(np.mean(recalls))


@pytest.mark.parametrize("sizes", [(3, 3), (2, 4), (2, 2, 2)])
def test_an_unrelated_fact_scores_exactly_chance_on_average(sizes):
    labels = np.eye(len(sizes), dtype=int).repeat(sizes, 0)
    scores = [
        lookup_accuracy(np.eye(3, dtype=int)[:, values] @ labels)
        for values in itertools.product(range(3), repeat=len(labels))
    ]
    assert np.mean(scores) == pytest.approx(1 / len(sizes))


def test_the_kaggle_split_leaks_and_its_subjects_make_a_manifest(
    kaggle_zip, command, run_on, tmp_path
):
    code, out, _ = command("audit", kaggle_zip, "--out", "out")
    assert code == 1
    assert "200 of 200 subjects are on both sides" in out
    folder = run_on(
        "manifest", tmp_path / "out/subjects.csv", "model=majority", "protocol.only_fold=0"
    )
    assert folder.provenance()["data"]["subjects"] == {
        "non": 100,
        "very_mild": 70,
        "mild": 28,
        "moderate": 2,
    }
    assert "group" not in folder.manifest()


def test_a_properly_split_copy_does_not(answer_key, command, tmp_path):
    people = answer_key["subject"].unique()[::5]
    for row in answer_key[answer_key["subject"].isin(people)].itertuples():
        side = "test" if row.subject in people[::4] else "train"
        made(tmp_path / f"set/{side}/{row.label}/{row.Index}.jpg").write_bytes(row.content)
    code, out, _ = command("audit", tmp_path / "set")
    assert (code, "0 of 40 subjects are on both sides" in out, "caution" in out) == (0, True, False)


def test_a_kaggle_copy_with_no_split_is_told_that_a_split_by_image_will_leak(
    answer_key, command, tmp_path
):
    people = answer_key["subject"].unique()[::25]
    for row in answer_key[answer_key["subject"].isin(people)].itertuples():
        last = made(tmp_path / f"set/{row.label}/{row.Index}.jpg")
        last.write_bytes(row.content)
    code, out, _ = command("audit", tmp_path / "set", "--out", "whole")
    assert (code, "No leak" in out) == (0, False)
    assert "Any split by image will leak: these 256 images show only 8 people" in out
    last.unlink()
    assert "A split by image will leak: 255 images" in command("audit", tmp_path / "set")[1]


@pytest.mark.parametrize(("side", "wanted"), [("train", 0), ("test", 1)])
def test_ids_that_could_be_one_person_count_against_a_split(tmp_path, command, side, wanted):
    save_people(tmp_path, range(7), lambda person, index: f"{person}_{index}.png")
    people = [("007", "train"), ("7", side), *((f"{n}", "test") for n in range(10, 15))]
    rows = [
        f"{person}_{index}.png,{['CN', 'AD'][person % 4 // 2]},{name},{split}"
        for person, (name, split) in enumerate(people)
        for index in range(2)
    ]
    table = write(tmp_path / "table.csv", "\n".join(["path,label,subject,split", *rows]))
    code, out, _ = command("audit", table, "--out", "out")
    assert (code, "007 = 7" in out, "0 of 7 subjects" in out) == (wanted, True, True)
    assert "IDs that could be one person" in (tmp_path / "out/audit.html").read_text("utf-8")


def test_bad_input_exits_with_2(command, tmp_path):
    write(tmp_path / "empty/notes.txt", "")
    for path in ("absent", "empty", "empty/notes.txt"):
        code, _, error = command("audit", path)
        assert (code, "Traceback" in error) == (2, False)
