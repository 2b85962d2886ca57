"""A network that is handed over in Python, as the settings of a model.

One that can be imported is named like any other ``_target_``. Any other is held in this process, and
the settings have only its digest. Nothing is pickled, so another process must be handed it again.
"""

import inspect
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from itertools import chain
from operator import attrgetter
from sys import modules
from typing import Any

import torch
from torch import nn

from adbench.config.code_digest import digests
from adbench.config.own_code import HELD_NETWORK, own_code
from adbench.config.settings import Model
from adbench.errors import InputError

Network = nn.Module | Callable[..., nn.Module]
#: By the digest that runs know it by: a network, and its digest when it was handed over.
_held: dict[str, tuple[Network, str]] = {}


def model_settings(network: Network, input: Any, say: Callable[[str], object]) -> dict[str, Any]:
    """The ``model`` section that trains this class, factory or instance."""
    if not callable(network):
        raise InputError(
            f"model= takes a torch module, its class or a function that makes one, and not {network!r}. "
            'A model of adbench is chosen like any setting: train("model=cnn3").'
        )
    if _has_own_weights(network):
        say(
            "This network brings its own weights. Each fold trains a copy of them as they are now, so "
            "they must not have been trained on these people."
        )
        net = None
    else:
        net = _importable(network)
    if net is None:
        code, weights = hold(network)
        net = {"_target_": HELD_NETWORK, "code": code, "weights": weights, "num_classes": None}
    return {"name": _name(network), "_target_": "adbench.Classifier", "input": input, "net": net}


def hold(network: Network, known_as: str | None = None) -> tuple[str, str]:
    """Let runs of this code build their networks in this process. Returns its ``digests``.

    ``known_as`` is its digest under another version of Python, whose bytecode differs.
    """
    code, weights = digests(network)
    _held[known_as or code] = network, code
    return code, weights


def held_network(code: str, weights: str, num_classes: int) -> nn.Module:
    """A network that shares nothing with any other. ``weights`` only tells runs apart."""
    network = _held[code][0]
    with torch.random.fork_rng(devices=[]):
        other = _make(network, num_classes)
    made = _make(network, num_classes)
    return deepcopy(made) if _share_tensors(made, other) else made


def held_code(model: Model) -> str | None:
    """The digest of a model's network, if it is a held one."""
    return model.value_at("net.code") if model.value_at("net._target_") == HELD_NETWORK else None


def require_held(code: str) -> None:
    """Refuse a stored run's network, unless this process holds the code that trained it."""
    if code not in _held or digests(_held[code][0])[0] != _held[code][1]:
        raise InputError(
            "This run's network was defined in a notebook or script, and that code is not here as it "
            "was. Define it unchanged, with the values that it names, "
            "and open the run with adbench.load_run(path, model=...). Or train again."
        )


def _takes_classes(make: Callable[..., nn.Module]) -> bool:
    bound = make.keywords if isinstance(make, partial) else {}
    return "num_classes" in inspect.signature(make).parameters and "num_classes" not in bound


def _make(network: Network, num_classes: int) -> nn.Module:
    if isinstance(network, nn.Module):
        return network
    arguments = {"num_classes": num_classes} if _takes_classes(network) else {}
    try:
        inspect.signature(network).bind(**arguments)
    except TypeError as error:
        raise InputError(
            f"{_name(network)} is {error}. adbench fills in only num_classes. Give the others as in "
            "model=functools.partial(Net, width=8)."
        ) from error
    if not isinstance(made := network(**arguments), nn.Module):
        raise InputError(f"{_name(network)} makes a {type(made).__name__}, and no torch module.")
    return made


def _has_own_weights(network: Network) -> bool:
    """True of an instance, and of a class or factory that uses the same layers every time."""
    with torch.random.fork_rng(devices=[]):
        return _share_tensors(_make(network, 2), _make(network, 2))


def _share_tensors(one: nn.Module, other: nn.Module) -> bool:
    def places(net: nn.Module) -> set[int]:
        return {
            id(tensor) if nn.parameter.is_lazy(tensor) else tensor.data_ptr()
            for tensor in chain(net.parameters(), net.buffers())
        }

    return one is other or bool((places(one) & places(other)) - {0})


def _importable(network: Network) -> dict[str, Any] | None:
    """Its settings, if importing its name gives this very object and YAML can hold its arguments."""
    make: Any = network
    arguments: dict[str, Any] = {}
    if isinstance(network, partial) and not network.args:
        make, arguments = network.func, dict(network.keywords)
    name = getattr(make, "__qualname__", "<object>")
    is_plain = all(type(value) in (bool, int, float, str) for value in arguments.values())
    has_spec = getattr(modules.get(make.__module__), "__spec__", None)
    if "<" in name or make.__module__ == "__main__" or not (is_plain and has_spec):
        return None
    net = {"_target_": f"{make.__module__}.{name}", **arguments}
    own_code(net)  # which forgets a module whose file was edited
    try:
        if attrgetter(name)(modules[make.__module__]) is not make:
            return None
    except AttributeError:
        return None
    return net | ({"num_classes": None} if _takes_classes(network) else {})


def _name(network: Any) -> str:
    if isinstance(network, partial):
        return _name(network.func)
    name = getattr(network, "__name__", type(network).__name__)
    return "own_network" if name == "<lambda>" else name
