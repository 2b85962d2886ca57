"""From the settings model, optimizer, selector and head to one method."""

from collections.abc import Mapping
from typing import Any

from adbench.config.own_code import own_code
from adbench.config.settings import Model, Settings
from adbench.errors import InputError, listing
from adbench.methods.base import Method
from adbench.methods.network import Network
from adbench.methods.pipeline import LearntFeatures, Pipeline
from adbench.nets.pooling import SlicePooling
from adbench.stages.extractors import FixedFeatures
from adbench.store.files import fingerprint


def build_method(config: Settings | Mapping[str, Any], num_classes: int) -> Method:
    """An unfitted method for so many classes, from the settings that ``compose`` gives.

    For a network without a head, it is a LightningModule.
    """
    settings = config if isinstance(config, Settings) else Settings.checked(config)

    def build(part: Model, **facts: int) -> Any:
        built = part.build(num_classes=num_classes, input_shape=settings.input.shape, **facts)
        if hasattr(built, "make_optimizer"):  # a Classifier, which is slow to import
            built.make_optimizer = settings.optimizer.build()
            if settings.scheduler:
                built.make_scheduler = settings.scheduler.build(T_max=settings.trainer.max_epochs)
            if settings.loss:
                built.loss_function = settings.loss.build()
        return built

    model, head, kind = build(settings.model), settings.head, settings.input.kind
    if settings.pooling:
        if head or not isinstance(model, Network) or settings.model.input.kind != "slice":
            raise InputError(
                "pooling joins the scores of a 2-D network's slices, and takes no head."
            )
        try:
            model.net = SlicePooling(
                model.net, settings.input.shape[0], settings.pooling.attention_width
            )
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"The model cannot take slices of this input_size: {error}") from error
    kinds = model.input_kinds if isinstance(model, Method) else ("slice",)
    if kind not in kinds:
        raise InputError(f"{settings.name} takes model.input={listing(kinds)}, and no {kind}.")
    model.input_kind = kind
    if head is None:
        if isinstance(model, FixedFeatures) or settings.selector is not None:
            raise InputError(
                "Features and a selector need a classifier after them, such as head=swnn."
            )
        if not isinstance(model, Method):
            raise InputError(
                f"model._target_ must be an adbench method, not {type(model).__name__}. "
                "For a network, name adbench.Classifier there and the network in model.net._target_."
            )
        return model
    if not isinstance(model, Network | FixedFeatures):
        raise InputError(
            f"head={settings.choices['head']} needs features, and {settings.choices['model']} makes none."
        )
    pipeline = Pipeline(
        features=LearntFeatures(model) if isinstance(model, Network) else model,
        features_key=fingerprint(
            settings.model.plain("name"), [file.digest for file in own_code(settings.model)]
        ),
        selector=settings.selector.build() if settings.selector else None,
        make_head=lambda width: build(head, in_features=width),
    )
    pipeline.input_kind = kind
    return pipeline
