import pytest

from adbench.methods.classifier import Classifier
from adbench.stages.extractors import PLTP
from adbench.stages.selection import Selector

NETWORK = ("model=arafa_cnn", "input_size=24", "trainer.max_epochs=2", "protocol.only_fold=0")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ADBENCH_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def calls(monkeypatch):
    def watch(owner, name):
        seen, original = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: seen.append(args) or original(*args))
        return seen

    return watch


def test_heads_share_a_backbone_and_a_selection_with_no_change_in_results(
    run_tiny, calls, tmp_path
):
    fits, searches = calls(Classifier, "fit"), calls(Selector, "select")
    first = run_tiny(*NETWORK, "selector=cfo", "head=nnn")
    run_tiny(*NETWORK, "selector=cfo", "head=tnn")
    again = run_tiny(*NETWORK, "selector=cfo", "head=nnn", f"run_dir={tmp_path / 'again'}")
    assert len(fits) == len(searches) == 1
    assert again.predictions().equals(first.predictions())
    assert again.fit(0)["cost"]["training_seconds"] > again.fit(0)["reused_seconds"] > 0
    for count, change in enumerate(
        ("seed=1", "optimizer.lr=0.01", "augment=none", "data.seed=1"), 2
    ):
        run_tiny(*NETWORK, "head=nnn", change)
        assert len(fits) == count


def test_fixed_features_are_extracted_once_for_all_folds(run_tiny, calls):
    batches = calls(PLTP, "forward")
    run_tiny(
        "model=mgto_capsnet",
        "model.extractors.resnet50=null",
        "model.extractors.vgg16=null",
        "selector=none",
        "head=nnn",
        "input_size=32",
    )
    checking, timing = 2, 3 * (16 + 1)
    assert sum(len(images) for _, images in batches) == 54 + checking + timing


@pytest.mark.parametrize("protocol", ["subject", "paper"])
def test_the_search_tunes_rate_momentum_and_batch_and_the_best_trial_is_trained(
    run_tiny, calls, protocol
):
    fits = calls(Classifier, "fit")
    fit = run_tiny(
        *NETWORK, f"protocol={protocol}", "optimizer=sgd", "search=bayes", "search.trials=3"
    ).fit(0)
    assert fit["tuned"] == max(fit["trials"], key=lambda trial: trial["auroc"])["settings"]
    assert len(fits) == 4
    module, data, _ = fits[-1]
    used = module.make_optimizer.keywords
    assert fit["tuned"] == {
        "optimizer.lr": used["lr"],
        "optimizer.momentum": used["momentum"],
        "batch_size": data.batch_size,
    }


def test_the_search_skips_what_a_method_lacks_and_survives_divergence(run_tiny):
    search = ("search=bayes", "search.trials=6", "protocol.only_fold=0")
    assert list(run_tiny("model=linear", *search).fit(0)["tuned"]) == ["model.C"]
    wild = run_tiny(
        *NETWORK,
        *search,
        "optimizer=gfsgd",
        "search.space.rate.low=1e-20",
        "search.space.rate.high=1e30",
    ).fit(0)
    assert set(wild["tuned"]) == {"optimizer.lr", "batch_size"}
    assert wild["trials"][-1]["auroc"] is None
