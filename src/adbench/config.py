"""From Hydra's configs to the plain settings of one run, and from settings to objects."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.errors import (
    ConfigCompositionException,
    HydraException,
    InstantiationException,
    MissingConfigException,
    OverrideParseException,
)
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from adbench.errors import AdbenchError, InputError, listing, require_whole
from adbench.overrides import for_hydra
from adbench.usage import CONF_DIR

Config = dict[str, Any]
_GROUPS = ("model", "data", "task", "protocol", "optimizer", "augment")


def compose(*overrides: str) -> Config:
    """The settings that the command would use, given the same overrides."""
    with composition_errors(), hydra.initialize_config_dir(str(CONF_DIR), version_base="1.3"):
        composed = hydra.compose(
            "config", list(map(for_hydra, overrides)), return_hydra_config=True
        )
        return resolve(composed, composed.hydra.runtime.choices)


def resolve(composed: DictConfig, choices: Mapping[str, str]) -> Config:
    settings = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
    config: Any = OmegaConf.to_container(settings, resolve=True, throw_on_missing=True)
    config["choices"] = {group: choices[group] for group in _GROUPS}
    config["name"] = str(config["name"] or choices["model"])
    for key, least in (("seed", 0), ("split_seed", 0), ("batch_size", 1)):
        require_whole(key, config[key], least)
    require_whole("recipe.input_size", config["recipe"]["input_size"], 8)
    require_whole("trainer.max_epochs", config["trainer"]["max_epochs"], 1)
    return config


def build(config: Config, key: str, **facts: Any) -> Any:
    """Instantiate one section. A ``num_classes: null`` inside it takes the fact of that name."""

    def filled(node: Any) -> Any:
        if isinstance(node, list):
            return [filled(item) for item in node]
        if not isinstance(node, dict):
            return node
        return {name: _filled_value(name, filled(value), facts) for name, value in node.items()}

    try:
        return hydra.utils.instantiate(filled(config[key]), _convert_="all")
    except InstantiationException as error:
        cause = error.__cause__
        if isinstance(cause, AdbenchError):
            raise cause from None
        if isinstance(cause, TypeError | ValueError | ImportError | RuntimeError):
            raise InputError(f"The {key} settings cannot be used: {cause}") from error
        raise cause or error from None


def _filled_value(name: str, value: Any, facts: dict[str, Any]) -> Any:
    if value is None:
        return facts.get(name)
    return Path(str(value)).expanduser() if name in ("root", "masks") else value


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
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        unknown = re.match(r"Could not override '(.+?)'", str(error))
        if unknown and isinstance(error, ConfigCompositionException):
            raise InputError(
                f"There is no setting {unknown[1]} with these choices. To see the settings, "
                "run the command without it and with --cfg job."
            ) from error
        raise InputError(str(error.__cause__ or error) if not str(error) else str(error)) from error
