"""Everything that is settled, and checked, before any training: data, folds and settings."""

import tempfile
from dataclasses import dataclass

import pandas as pd
import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException

from adbench.config.identity import fit_settings
from adbench.config.own_code import SourceFile, own_code
from adbench.config.settings import Settings
from adbench.data.batches.augment import Augment
from adbench.data.batches.datamodule import FoldDataModule
from adbench.data.batches.folds import Folds
from adbench.data.batches.samples import pixels_for
from adbench.data.cohort import Cohort
from adbench.data.splitting.splits import TRAIN, VAL
from adbench.errors import InputError, LeakError, listing
from adbench.methods.assembly import build_method
from adbench.methods.base import Method
from adbench.runner.preparation import prepare_data
from adbench.store.files import derive_seed, fingerprint
from adbench.store.run_folder import folder_name
from adbench.store.versions import fitting_code
from adbench.training.fit import Machine, ProgressHook, Training
from adbench.training.loop import make_trainer


def fold_seed(seed: int, fold: int) -> int:
    """Each fold has its own, so that it gives the same result when it is run alone."""
    return derive_seed("fit", seed, fold)


@dataclass(frozen=True)
class Plan:
    settings: Settings
    machine: Machine
    cohort: Cohort
    folds: Folds
    code: list[SourceFile]  # the user's own

    @property
    def fold_numbers(self) -> list[int]:
        return self.folds.splits["fold"].unique().tolist()

    @property
    def code_digests(self) -> list[str]:
        return [file.digest for file in self.code]

    def training_side(self, fold: int) -> FoldDataModule:
        # Where the protocol has made its augmented copies, they are the augmentation.
        has_copies = bool(self.folds.splits["copy"].any())
        return FoldDataModule(
            self.folds.samples(fold, TRAIN),
            self.folds.samples(fold, VAL),
            num_classes=len(self.cohort.classes),
            batch_size=self.settings.batch_size,
            augment=Augment() if has_copies else self.folds.augment,
            balance=self.settings.protocol.by_subject,
        )

    def training(self, seed: int, progress: ProgressHook) -> Training:
        device, protocol = self.machine.device, self.settings.protocol
        fitting = fit_settings(self.settings)
        sections = [fitting[key] for key in ("trainer", "optimizer", "scheduler", "loss")]
        sections += [protocol.by_subject, protocol.calibrate, protocol.patience]
        return Training(
            trainer=self.settings.trainer.build(),
            seed=seed,
            by_subject=protocol.by_subject,
            calibrate=protocol.calibrate,
            patience=protocol.patience,
            device=device,
            progress=progress,
            devices=self.machine.devices,
            cuda_graph=self.settings.speed.cuda_graph,
            compile=self.settings.speed.compile,
            folds=len(self.fold_numbers),
            key=fingerprint(sections, self.code_digests, self.machine.precision, device.type, seed),
        )

    def new_method(self) -> Method:
        return build_method(self.settings, len(self.cohort.classes))

    def identity(self) -> str:
        """Equal for two runs exactly when they fit alike: the same settings, data and code."""
        # A volume holds more than the slices that the manifest describes.
        volumes = self.folds.input.kind == "volume" and self.folds.pixels.key
        data = self.cohort.fingerprint(), volumes
        return fingerprint(fit_settings(self.settings), data, self.code_digests, fitting_code())

    def folder_name(self) -> str:
        protocol, choices = self.settings.protocol, self.settings.choices
        words = [self.settings.name, choices["data"], choices["task"], protocol.name]
        if protocol.shuffle_labels:
            words.append("shuffled")
        if protocol.only_fold is not None:
            words.append(f"fold{protocol.only_fold}")
        return folder_name(words, self.identity())


def make_plan(settings: Settings) -> Plan:
    """Raises InputError for anything that would stop the run later. Cheap checks come first."""
    code = own_code(fit_settings(settings))
    protocol, augment = settings.protocol.build(), settings.augment.build()
    if isinstance(augment, Augment) and settings.input.kind not in augment.input_kinds:
        raise InputError(
            f"augment={settings.choices['augment']} cannot be applied to a {settings.input.kind}, "
            "which is what this model takes."
        )
    machine = _checked_machine(settings)
    settings.xai.build()
    settings.slicing.build()
    if settings.logger:
        with tempfile.TemporaryDirectory() as scratch:
            settings.logger.build(save_dir=scratch)
    if settings.input.kind == "volume" and not settings.protocol.by_subject:
        raise InputError(
            "protocol=paper splits a scan's slices between training and test, and this model takes "
            "the volume whole. Use protocol=subject."
        )

    cohort = prepare_data(settings)
    if cohort.manifest.reindex(columns=["quality"])["quality"].notna().all():
        settings = settings.on_aligned_volumes()
    splits = protocol.split(cohort, settings.split_seed, bool(augment))
    _check_folds(splits, settings)
    _check_stages(settings, augments_batches=bool(augment) and not splits["copy"].any())
    pixels = pixels_for(settings.input, cohort.pictures, cohort.manifest)
    folds = Folds(splits, cohort.classes, settings.input, pixels, augment, settings.split_seed)
    return Plan(settings, machine, cohort, folds, code)


def _check_folds(splits: pd.DataFrame, settings: Settings) -> None:
    if settings.protocol.by_subject:
        _refuse_leaks(splits)
    for fold, labels in splits[splits["role"] == TRAIN].groupby("fold")["label"]:
        if labels.nunique() < 2:
            raise InputError(
                f"Fold {fold} would train on one class only ({listing(labels.unique())}). "
                "At least two classes need more than one person each."
            )
    if settings.fold not in (None, *splits["fold"].unique()):
        raise InputError(
            f"fold must be one of this run's folds: {listing(splits['fold'].unique())}."
        )


def _refuse_leaks(splits: pd.DataFrame) -> None:
    """The folds are made to rule this out. A result is worth nothing if they ever fail to."""
    for column in splits.columns.intersection(["subject", "group"]):
        on_both_sides = splits.groupby(["fold", column])["role"].transform("nunique") > 1
        if len(rows := splits[on_both_sides]):
            raise LeakError(
                f"Data leakage: {listing(rows['subject'].unique())} would be on more than one side "
                f"of fold {rows['fold'].iloc[0]}. Nothing was trained. This is a fault in adbench."
            )


def _check_stages(settings: Settings, augments_batches: bool) -> None:
    """Refuse a setting that would be ignored."""
    model = settings.choices["model"]
    if settings.segmenter and not settings.model.value_at("segmenter"):
        raise InputError(f"{model} takes whole images. A segmenter works with model=mgto_capsnet.")
    if augments_batches and not settings.model.has_net:
        raise InputError(
            f"{model} reads each image once, so it cannot be augmented. Use augment=none."
        )


def _checked_machine(settings: Settings) -> Machine:
    try:
        optimizer = settings.optimizer.build()([torch.zeros(1, requires_grad=True)])
        if settings.scheduler:
            settings.scheduler.build(T_max=1)(optimizer)
    except (TypeError, ValueError) as error:
        raise InputError(f"The scheduler or optimizer settings cannot be used: {error}.") from error
    try:
        trainer = make_trainer(settings.trainer.build())
    except (TypeError, ValueError, RuntimeError, ImportError, MisconfigurationException) as error:
        raise InputError(f"The trainer settings cannot be used: {error}") from error
    if settings.batch_size < 2 * trainer.num_devices > 2:
        raise InputError(
            "batch_size is shared between the devices, and each needs at least two samples."
        )
    return Machine(trainer.strategy.root_device, trainer.num_devices, str(trainer.precision))
