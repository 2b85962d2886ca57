"""What holds for every config. A new model, head or experiment is tested by being added."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import load_file

from adbench import compose, load_method
from adbench.config.composition import compose_settings
from adbench.config.groups import CONF_DIR, choices
from adbench.config.sections import value_at
from adbench.report.claims import all_claims, claims_for
from adbench.runner.fold import run_fold
from adbench.runner.plan import make_plan
from adbench.store.run_folder import RunFolder
from adbench.training.fit import no_progress
from adbench.training.scores import outputs, to_probabilities

pytestmark = pytest.mark.usefixtures("no_downloads")

TEXTURE = "model=mgto_capsnet model.extractors.resnet50=null model.extractors.vgg16=null"
HEADS = [head for head in choices("head") if head != "none"]
SELECTORS = [selector for selector in choices("selector") if selector != "none"]
MODELS = {f"model={name}": compose(f"model={name}") for name in choices("model")}
# These are slow, and train through the same Classifier as the others.
IMAGENET = [name for name, config in MODELS.items() if value_at(config, "model.net.pretrained")]
POOLED = [f"model=cnn3 pooling={pooling}" for pooling in choices("pooling") if pooling != "none"]
STAGED = [
    *(name for name, config in MODELS.items() if config["head"]),
    *(f"{TEXTURE} head={head} selector=none" for head in HEADS),
    *(f"model=arafa_cnn selector={selector} head=nnn" for selector in SELECTORS),
    f"{TEXTURE} selector=cfo protocol=paper",
    "model=denseinceps115_cfo protocol=paper protocol.folds=1",
]


def quick(tiny, method):
    """The method's own overrides, after those that make it take a second."""
    settings = compose_settings(*method.split())
    config, kind = settings.plain(), settings.input.kind
    overrides = [
        *tiny,
        f"data.slices={1 if kind == 'slice' else 3}",
        "trainer.max_epochs=1",
        "protocol.only_fold=0",
        "batch_size=9",
    ]
    if config["choices"]["model"] in ("alexnet", "inception_v3"):
        overrides.append("input_size=80")
    else:
        overrides.append(f"input_size={32 if kind == 'volume' else 40}")
    if config["selector"]:
        overrides += ["selector.swarm.population=4", "selector.swarm.iterations=2"]
    if value_at(config, "head.net.size"):
        overrides.append("head.net.size=64")
    return [*overrides, *method.split()]


@pytest.mark.parametrize("method", list(dict.fromkeys([*MODELS, *POOLED, *STAGED])))
def test_a_method_fits_gives_probabilities_and_survives_saving(run_tiny, tiny, method):
    overrides = quick(tiny, method)
    folder = run_tiny(*overrides[len(tiny) :])
    stored = folder.predictions().filter(like="p_").to_numpy()
    assert stored.shape[1] == 3
    assert (stored >= 0).all()
    np.testing.assert_allclose(stored.sum(axis=1), 1)
    test = make_plan(compose_settings(*overrides)).folds.samples(0, "test")
    loaded = load_method(folder.path)
    restored = to_probabilities(outputs(loaded, loaded.inputs(test, 32)))[test.of_row]
    np.testing.assert_allclose(restored, stored, rtol=0, atol=1e-6)


def altered(plan, role):
    """The same fold, with noise for the pictures of one role and another class for its labels."""
    chosen = plan.folds.splits["role"] == role
    pictures = np.array(plan.folds.pixels.distinct)
    where = plan.folds.pixels.position[plan.folds.splits["row"][chosen]]
    pictures[where] = np.random.default_rng(0).integers(256, size=pictures[where].shape)
    classes = plan.cohort.classes
    labels = plan.folds.splits["label"].map(dict(zip(classes, np.roll(classes, 1), strict=True)))
    manifest = plan.cohort.manifest.copy()
    manifest.loc[plan.folds.splits["row"][chosen], "label"] = labels[chosen].to_numpy()
    return replace(
        plan,
        cohort=replace(plan.cohort, manifest=manifest),
        folds=replace(
            plan.folds,
            pixels=replace(plan.folds.pixels, distinct=pictures),
            splits=plan.folds.splits.assign(label=labels.where(chosen, plan.folds.splits["label"])),
        ),
    )


@pytest.mark.parametrize(
    "method",
    [
        *(name for name in MODELS if name not in (*IMAGENET, *STAGED)),
        *POOLED,
        *STAGED,
        "model=cnn3 search=bayes search.trials=2",
    ],
)
def test_nothing_fitted_depends_on_the_test_rows(tiny, method, tmp_path, monkeypatch):
    plan = make_plan(compose_settings(*quick(tiny, method)))

    def fitted(plan, name):
        monkeypatch.setenv("ADBENCH_CACHE", str(tmp_path / name))  # or reuse would hide a leak
        folder = RunFolder(tmp_path / f"{name}_run")
        run_fold(plan, 0, folder, no_progress)
        learnt = {key: folder.fit(0)[key] for key in ("chosen_epoch", "trials", "candidates")}
        files = folder.weights(0), folder.training_images(0)
        return learnt, [values for path in files for values in load_file(path).values()]

    def same(one, other):
        return one[0] == other[0] and all(map(torch.equal, one[1], other[1], strict=True))

    honest = fitted(plan, "honest")
    assert same(honest, fitted(altered(plan, "test"), "test"))
    assert not same(honest, fitted(altered(plan, "train"), "train"))


def jobs(experiment):
    settings = yaml.safe_load(
        (CONF_DIR / f"experiment/{experiment}.yaml").read_text(encoding="utf-8")
    )
    axes = value_at(settings, "hydra.sweeper.params") or {}
    grid = itertools.product(
        *([f"{key}={value}" for value in values.split(",")] for key, values in axes.items())
    )
    return [compose(f"experiment={experiment}", "data=kaggle", *point) for point in grid]


@pytest.fixture(scope="module")
def experiments():
    return {name: jobs(name) for name in choices("experiment")}


def test_every_experiment_composes_into_distinct_jobs(experiments):
    for name, configs in experiments.items():
        assert len({repr(config) for config in configs}) == len(configs) > 0, name
    rows = [
        (c["choices"]["optimizer"], c["optimizer"].get("alpha"), bool(c["search"]))
        for c in experiments["khan_alpha"]
    ]
    assert rows == [
        ("sgd", None, False),
        ("sgd", None, True),
        *(("gfsgd", a / 10, False) for a in range(8, 17)),
    ]
    assert {
        (c["input_size"], c["batch_size"], c["choices"]["augment"])
        for c in experiments["ullah_transfer"]
    } == {(128, 64, "ullah")}
    schedules = {
        c["choices"]["head"]: (c["trainer"]["max_epochs"], c["batch_size"], c["optimizer"]["lr"])
        for c in experiments["mgto_classifiers"]
    }
    assert schedules.pop("capsnet") == (200, 140, 1e-4)
    assert set(schedules.values()) == {(100, 64, 1e-3)}


def test_every_claim_belongs_to_a_job_of_some_experiment(experiments):
    reached = [
        claim
        for configs in experiments.values()
        for config in configs
        for claim in claims_for(config)
    ]
    assert [
        claim for claim in all_claims() if claim not in reached and "segmenter" not in claim["when"]
    ] == []
    assert [claim["value"] for claim in claims_for(compose("model=denseinceps115_cfo"))] == [
        0.995,
        0.987,
    ]


@pytest.mark.parametrize("model", ["frcnn", "cnn3", "capsnet", "denseinceps115", "cnn3d"])
def test_the_papers_networks_train_in_bfloat16(run_tiny, tiny, model):
    folder = run_tiny(
        *quick(tiny, f"model={model}")[len(tiny) :], "input_size=16", "trainer.precision=bf16-mixed"
    )
    assert folder.provenance()["precision"] == "bf16-mixed"
    assert 0 < folder.curves(0)["train_loss"][0] < 5
