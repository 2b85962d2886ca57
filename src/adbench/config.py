"""From Hydra's configs to the plain settings of one run, and from settings to objects."""

import copy
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.errors import (
    ConfigCompositionException,
    HydraException,
    InstantiationException,
    MissingConfigException,
    OverrideParseException,
)
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from adbench.errors import AdbenchError, InputError, listing, require_whole
from adbench.overrides import DATA_SECTIONS, PATH_KEYS, for_hydra
from adbench.usage import CONF_DIR, GROUPS

Config = dict[str, Any]


def compose(*overrides: str) -> Config:
    """The settings that the command would use, given the same overrides."""
    with composition_errors(), hydra.initialize_config_dir(str(CONF_DIR), version_base="1.3"):
        composed = hydra.compose(
            "config", list(map(for_hydra, overrides)), return_hydra_config=True
        )
        return resolve(composed, composed.hydra.runtime.choices)


def resolve(composed: DictConfig, choices: Mapping[str, str], in_sweep: bool = False) -> Config:
    settings = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
    config: Any = OmegaConf.to_container(settings, resolve=True, throw_on_missing=True)
    config["choices"] = {group: choices[group] for group in GROUPS}
    if config["search"] and "space" not in config["search"]:
        if any(config["search"].values()) and not in_sweep:
            raise InputError("Settings of search need a search: add search=bayes or search=rate.")
        config["search"] = None
    _check(config)
    return config | {"name": _method_name(config)}


def _check(config: Config) -> None:
    if "_target_" not in config["model"]:
        raise InputError(
            f"model/{config['choices']['model']}.yaml sets no _target_. If it keeps that under 'model:', "
            "its very first line must be '# @package _global_', in UTF-8 without a byte order mark."
        )
    general = yaml.safe_load((CONF_DIR / "recipe/general.yaml").read_text(encoding="utf-8"))
    for section in ("recipe", "recipe.split", "recipe.demo"):
        known = value_at({"recipe": general}, section)
        if unknown := sorted(set(value_at(config, section)) - set(known)):
            raise InputError(
                f"{section} has no setting {listing(unknown)}. It has {listing(known)}."
            )
    if config["job"] != ("segment" if "segmenters" in config else "train"):
        raise InputError(
            "job is set by the experiment. To score segmenters, use experiment=mgto_segmentation."
        )
    if (config["external"] is None) == (config["protocol"]["name"] == "external"):
        raise InputError(
            "An external test is asked for with external=SOURCE external.root=PATH, and with no protocol=."
        )
    for key, least in (("seed", 0), ("split_seed", 0), ("batch_size", 1), ("input_size", 12)):
        require_whole(key, config[key], least)
    require_whole("trainer.max_epochs", config["trainer"]["max_epochs"], 1)


def _method_name(config: Config) -> str:
    """Says how the method differs from the model that it is named after."""
    choices, usual = config["choices"], config["usual_stages"]
    words = [str(config["name"] or config["model"].get("name") or choices["model"])]
    words += [f"{key}_{choices[key]}" for key in usual if choices[key] != usual[key]]
    if any(
        key == "pretrained" and not value
        for key, value in entries([config["model"], config["head"]])
    ):
        words.append("from_scratch")
    return "+".join(words)


def trains_in_epochs(config: Config) -> bool:
    return any(value_at(config, f"{part}.net") for part in ("model", "head"))


def entries(node: Any) -> Iterator[tuple[str, Any]]:
    """Every plain value at any depth, with the key that holds it."""
    for key, value in node.items() if isinstance(node, dict) else (("", item) for item in node):
        yield from entries(value) if isinstance(value, dict | list) else [(key, value)]


def value_at(config: Config, dotted: str) -> Any:
    node: Any = config
    for key in dotted.split("."):
        node = node.get(key) if isinstance(node, dict) else None
    return node


def with_values(config: Config, values: Mapping[str, Any]) -> Config:
    changed = copy.deepcopy(config)
    for dotted, value in values.items():
        section, _, key = dotted.rpartition(".")
        (value_at(changed, section) if section else changed)[key] = value
    return changed


def without_places(config: Config) -> Config:
    """The settings, less where the data, the results and the logs are kept, and who does which fold."""

    def placeless(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        return {key: None if key in PATH_KEYS else placeless(value) for key, value in node.items()}

    sections = {key: placeless(config[key]) for key in DATA_SECTIONS}
    return config | sections | dict.fromkeys(("run_dir", "results_dir", "logger", "fold"))


def build(config: Config, key: str, **facts: Any) -> Any:
    """Instantiate one section. A ``num_classes: null`` inside it takes the fact of that name."""

    paths = PATH_KEYS if key in DATA_SECTIONS else ("root",)

    def filled(node: Any) -> Any:
        if isinstance(node, list):
            return [filled(item) for item in node]
        if not isinstance(node, dict):
            return node
        return {
            name: _filled_value(name, filled(value), facts, paths) for name, value in node.items()
        }

    if config[key] is None:
        return None
    try:
        return hydra.utils.instantiate(filled(config[key]), _convert_="all")
    except InstantiationException as error:
        cause = error.__cause__
        if isinstance(cause, AdbenchError):
            raise cause from None
        if isinstance(cause, TypeError | ValueError | ImportError | RuntimeError):
            raise InputError(f"The {key} settings cannot be used: {cause}") from error
        raise cause or error from None


def _filled_value(name: str, value: Any, facts: dict[str, Any], paths: tuple[str, ...]) -> Any:
    if value is None:
        return facts.get(name)
    return Path(str(value)).expanduser() if name in paths else value


@contextmanager
def composition_errors() -> Iterator[None]:
    """Turn Hydra's complaints about the command line into one paragraph."""
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        if not error.options:
            raise InputError(str(error).split("\n\n")[0]) from error
        raise InputError(
            f"There is no {group} named {name}. Choose from {listing(error.options, 50)}."
        ) from error
    except OverrideParseException as error:
        raise InputError(
            f"Cannot read '{error.override}'. Settings are written KEY=VALUE; see adbench --help."
        ) from error
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, UnicodeError) as error:
        unknown = re.match(r"Could not override '(.+?)'", str(error))
        if unknown and isinstance(error, ConfigCompositionException):
            raise InputError(
                f"There is no setting {unknown[1]} with these choices. To see the settings, "
                "run the command without it and with --cfg job."
            ) from error
        raise InputError(f"Cannot read the settings: {str(error) or error.__cause__}") from error
