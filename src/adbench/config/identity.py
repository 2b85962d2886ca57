"""The one definition of which settings change a fit."""

from typing import Any

from adbench.config.own_code import own_targets
from adbench.config.settings import PLACES, Settings

_WHERE_AND_WHO = ("run_dir", "results_dir", "logger", "fold")
_AFTER_THE_FIT = ("name", "usual_stages", "xai", "covariates", "prevalence")
_TRAINER_OUTPUT = ("enable_", "logger", "log_every_n_steps", "profiler", "default_root_dir")
_OF_EPOCHS = ("optimizer", "scheduler", "loss")
_MACHINE = ("accelerator", "precision")
_WITHOUT_IMAGES = ("adbench.methods.baselines.Majority", "adbench.methods.baselines.Demographics")


def reads_images(settings: Settings) -> bool:
    return settings.model.target_ not in _WITHOUT_IMAGES


def without_places(settings: Settings) -> dict[str, Any]:
    """The settings, less where the data, the results and the logs are kept, and who does which fold."""

    def placeless(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        return {key: None if key in PLACES else placeless(value) for key, value in node.items()}

    plain = settings.plain()
    sources = {key: placeless(plain[key]) for key in ("data", "external", "slicing")}
    return plain | sources | dict.fromkeys(_WHERE_AND_WHO)


def fit_settings(settings: Settings) -> dict[str, Any]:
    """Places, names, scoring, explanations, loggers, progress bars and ``speed`` change no fit.

    Nor does a setting that the method does not use, which is None here. All the rest may.
    """
    kept = without_places(settings)
    for key in (*_WHERE_AND_WHO, *_AFTER_THE_FIT, "speed"):
        del kept[key]
    del kept["choices"]["xai"]
    kept["model"].pop("name", None)
    kept["trainer"] = {
        key: value for key, value in kept["trainer"].items() if not key.startswith(_TRAINER_OUTPUT)
    }
    if settings.model.input.shape or not reads_images(settings):
        kept["input_size"] = None
    # Nobody can tell what a method of the user's own reads.
    if not (settings.trains_in_epochs or own_targets([settings.model, settings.head or {}])):
        _drop_epoch_settings(kept)
    return kept


def _drop_epoch_settings(kept: dict[str, Any]) -> None:
    kept |= dict.fromkeys((*_OF_EPOCHS, "batch_size"))
    kept["choices"] |= dict.fromkeys(_OF_EPOCHS)
    kept["trainer"] = {key: kept["trainer"].get(key) for key in _MACHINE}
    kept["protocol"]["patience"] = None
    if not kept["head"]:
        kept["protocol"]["calibrate"] = None
    if kept["search"]:
        kept["search"]["epochs"] = None
