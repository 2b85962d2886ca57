"""The type of every setting. conf/ explains each, and gives its default."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from adbench.config.sections import Component, Section, instantiate
from adbench.errors import InputError

Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0)]
Side = Annotated[int, Field(ge=12, le=1024)]
InputKind = Literal["slice", "scan", "volume"]
PLACES = ("root", "table", "template")


class Input(Section):
    """What a model takes as one sample, and so what is cached, batched, explained and exported.

    A ``slice`` is (1, H, W). A ``scan`` is (1, slices, H, W), with as many slices as the scan has.
    A ``volume`` is (1, D, H, W): axial slices from the bottom up, through the whole head.
    ``shape`` is (D, H, W) for a volume, and otherwise (H, W).
    """

    kind: InputKind = "slice"
    shape: list[Annotated[int, Field(ge=1, le=1024)]] = Field(default_factory=list)


class Source(Component):
    descriptive = ("classes",)
    places = PLACES
    classes: dict[Any, Any] | None = None  # of an external source: ours for each of its own


class Slicing(Component):
    places = PLACES
    plane: str
    count: Count
    template: str | None
    mask_brain: bool
    preprocess: Literal["standard", "none"]
    region: Literal["whole", "hippocampus"]


class Task(Section):
    classes: list[Any] | None = None  # a CDR such as 0.5 arrives as a number
    merge: str | None = None
    stages: list[str] | None = None
    positive: Any = None
    converters: Any = None
    by_progression: bool = False


class Protocol(Component):
    name: Literal["subject", "site", "external", "final", "paper"]
    folds: Count | None
    only_fold: Seed | None
    shuffle_labels: bool
    val: float
    calibrate: bool = False
    join_copies: bool = True
    patience: Count | None = None
    train_share: float = 1

    @property
    def by_subject(self) -> bool:
        """Whether people are split, so that classes are balanced and validation chooses the epoch."""
        return self.name != "paper"


class Model(Component):
    descriptive = ("name", "input", "schedule", "aligned")
    aligned: dict[str, Any] | None = None
    name: Any = None
    input: Annotated[
        Input, BeforeValidator(lambda given: {"kind": given} if isinstance(given, str) else given)
    ] = Input()

    @property
    def has_net(self) -> bool:
        """Whether it is a network that trains in epochs."""
        return "net" in (self.model_extra or {})


class Pooling(Section):
    attention_width: Annotated[int, Field(ge=0)]


class Explanations(Component):
    methods: list[str]


class Range(Section):
    key: str
    low: int | float
    high: int | float
    log: bool = False


class Search(Section):
    trials: Count
    epochs: Count
    space: dict[str, Range | None]


class PaperSplit(Section):
    folds: Count
    test: float
    val: float
    enlarge: str | None
    enlarge_total: float | None
    enlarge_level: float | None


class Schedule(Section):
    epochs: Count
    batch_size: Count
    input_size: Count


class Recipe(Schedule):
    lr: float
    momentum: float
    weight_decay: float = 0
    split: PaperSplit
    demo: Schedule
    search_space: dict[str, Range | None]


class TrainerArguments(Section):
    """Lightning checks the other arguments."""

    model_config = ConfigDict(extra="allow")
    max_epochs: Count

    def build(self) -> dict[str, Any]:
        """The arguments, with any callbacks and plug-ins as objects."""
        return instantiate(self.plain(), {})


class Speed(Section):
    """How the work is carried out. None of it changes what is fitted, beyond rounding and random draws."""

    folds_at_once: Count | Literal["auto"]
    cuda_graph: bool | Literal["auto"]
    compile: bool | Literal["auto"]


class Problem(Section):
    """What is predicted from which data, who is tested, and how the predictions are scored."""

    data: Source
    external: Source | None
    slicing: Slicing
    task: Task
    protocol: Protocol
    split_seed: Seed
    covariates: list[str]
    prevalence: Annotated[float, Field(gt=0, lt=1)]


class Scored(Problem):
    """What every run has, even one whose predictions were made outside adbench."""

    job: Literal["train", "segment"]
    name: str
    choices: dict[str, str]


class Outside(Scored):
    outside: Literal[True]
    seed: str  # tells apart the files that were scored under one name


class Settings(Scored):
    """All the settings of one run."""

    seed: Seed
    input_size: Side
    batch_size: Count
    usual_stages: dict[Literal["segmenter", "selector", "head", "search"], str]
    fold: Seed | None
    results_dir: str | None
    run_dir: str | None

    model: Model
    segmenter: Component | None
    selector: Component | None
    head: Model | None
    augment: Component
    optimizer: Component
    scheduler: Component | None
    loss: Component | None
    pooling: Pooling | None
    search: Search | None
    trainer: TrainerArguments
    recipe: Recipe
    speed: Speed

    xai: Explanations
    logger: Component | None

    masks: Source | None = None
    segmenters: dict[str, Component] | None = None

    @property
    def input(self) -> Input:
        """The model's declaration. A shape that it leaves open follows ``input_size``."""
        declared = self.model.input
        sides = 3 if declared.kind == "volume" else 2
        side = self.input_size
        # A brain is about a sixth longer than it is high or wide.
        shape = declared.shape or ([side, side * 7 // 6, side] if sides == 3 else [side, side])
        if len(shape) != sides or (sides == 2 and shape[0] != shape[1]):
            raise InputError(
                "model.input.shape is [D,H,W] for a volume, and otherwise a square [H,W]."
            )
        return Input(kind="scan" if self.pooling else declared.kind, shape=shape)

    def on_aligned_volumes(self) -> Settings:
        """With what the model's config changes for such data. A split by image needs their slices."""
        if not (self.model.aligned and self.protocol.by_subject):
            return self
        return self.with_values({"model": self.model.plain("aligned") | self.model.aligned})

    @property
    def trains_in_epochs(self) -> bool:
        return self.model.has_net or bool(self.head and self.head.has_net)
