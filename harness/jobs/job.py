"""Units of work, each identified by a hash of everything that affects its numbers."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch

from data_gen.common.errors import UserError
from data_gen.common.plugins import fingerprint, is_plugin
from data_gen.common.plugins.files import files_read
from data_gen.common.storage import content_key
from data_gen.datasets.source import Part
from data_gen.geometry.shapes import format_resolution
from data_gen.grid import Layout
from harness.jobs import watchdog
from harness.jobs.starting_model import StartingModel
from harness.metrics import DEFAULT_METRIC
from harness.models import model_class
from harness.surrogate.predictor import Architecture
from harness.training.recipe import Recipe

# Raise one when a change to the code gives the same settings other numbers, so that stored results are not reused.
TRAINING_REVISION = 1
EVALUATION_REVISION = 2
SIZING_SECONDS = 10.0  # that planning waits for a model's constructor


@dataclass(frozen=True)
class Circumstances:
    """What all the jobs of a sweep share. Each job's key takes only the part that can change its numbers."""

    files_keys: Mapping[str, str] = field(default_factory=dict)  # a hash of the files that each plug-in module reads
    workers: int = 1  # that the sweep file asks for; 1 for `auto`
    trial_workers: int = 1
    timeout_seconds: float = watchdog.DEFAULT_MINUTES * 60  # without progress


@dataclass(frozen=True)
class Training:
    """All that determines a model's weights and its learning curves. It has no access to a test set."""

    architecture: Architecture
    recipe: Recipe
    seed: int
    train: tuple[Part, ...]  # one for each grid, the native one last
    validation: tuple[Part, ...]  # the validation score is the worst over these
    objective: str = ""  # the metric that a search minimises, if this is one of its trials
    cutoffs: tuple[tuple[int, float | None], ...] = ()  # (epoch, score above which a search trial stops there)
    max_parameters: int | None = None
    scheduler: str = ""  # a hash of the search in which a scheduler of Ray Tune's own may stop this trial
    start: StartingModel | None = None  # the trained model that it continues from
    circumstances: Circumstances = field(default_factory=Circumstances)
    key: str = field(init=False)  # fixed when it is planned, whatever happens to a plug-in's file afterwards

    def __post_init__(self) -> None:
        kind = self.architecture.type
        code = [TRAINING_REVISION, model_class(kind).revision, fingerprint(kind), fingerprint(self.objective)]
        data = [[part.key for part in parts] for parts in (self.train, self.validation)]
        # Outside a search the metric changes no weight. The name stands here as it does in the keys of stored jobs.
        rules: list[Any] = [
            ["search", self.objective] if self.objective else "rel_l2",
            self.cutoffs,
            self.max_parameters,
        ]
        code += files_read(self.circumstances.files_keys, kind, self.objective)
        rules += [["workers", self.fixed_workers]] if (self.fixed_workers or 1) > 1 else []
        rules += [["scheduler", self.scheduler]] if self.scheduler else []
        seed = 0 if model_class(kind).seedless else self.seed
        object.__setattr__(self, "key", content_key([code, data, kind, self.settings, seed, rules]))

    @property
    def layout(self) -> Layout:
        return self.train[-1].layout

    @property
    def metric(self) -> str:
        """The metric of the validation score."""
        return self.objective or DEFAULT_METRIC

    def is_behind(self, epoch: int, score: float | None) -> bool:
        """Whether a trial with this validation score misses the cut-off that its search set for this epoch."""
        cutoff = dict(self.cutoffs).get(epoch)
        return cutoff is not None and score is not None and score > cutoff

    @cached_property
    def fixed_workers(self) -> int | None:
        """The number of DDP workers that it must have, or None if any number gives the same result.

        Batch statistics and random draws depend on how a batch is divided, so a plug-in must say that it has neither.
        """
        kind = self.architecture.type
        if not is_plugin(kind) or not self.steps or model_class(kind).divisible:
            return None
        return self.circumstances.trial_workers if self.objective else self.circumstances.workers

    @property
    def settings(self) -> dict[str, Any]:
        resample = {"resample": True} if self.architecture.resample else {}
        start = {"start": self.start.key} if self.start else {}
        return {"options": {**self.architecture.options, **resample, **start}, "training": self.recipe.model_dump()}

    @property
    def resolution(self) -> str:
        return "+".join(format_resolution(part.shape) for part in self.train)

    @property
    def steps(self) -> int:
        return self.recipe.epochs * math.ceil(self.train[0].count / self.recipe.batch_size)

    def patience(self, seconds: float) -> float:
        """How long to wait for it where the whole sweep waits too: at most `seconds`, if it is a plug-in."""
        return min(seconds if is_plugin(self.architecture.type) else math.inf, self.circumstances.timeout_seconds)

    def model_bytes(self) -> int:
        """Of the weights with their gradients and Adam's moments, found without allocating them. 0 if it cannot be."""
        kind = model_class(self.architecture.type)
        try:
            with watchdog.limited(self.architecture.type, self.patience(SIZING_SECONDS)), torch.device("meta"):
                model = kind(self.layout, self.train[-1].field_shape, kind.Options.parse(self.architecture.options))
        except UserError:
            raise
        except Exception, watchdog.Stalled:  # a plug-in may need real values to be built
            return 0
        return 4 * sum(each.nbytes for each in model.parameters()) + sum(each.nbytes for each in model.buffers())


@dataclass(frozen=True)
class Job:
    """A training and the evaluation of its model. Without test sets, it is a trial of a search."""

    label: str
    training: Training
    tests: tuple[Part, ...] = ()
    metrics: tuple[str, ...] = ()
    trial: int | None = None  # its number
    samples_in_name: bool = False  # because its sweep has training sets of several sizes
    key: str = field(init=False)

    def __post_init__(self) -> None:
        metrics = sorted((name, fingerprint(name)) for name in self.metrics)
        tests = sorted(part.key for part in self.tests)
        files = files_read(self.training.circumstances.files_keys, *sorted(self.metrics))
        object.__setattr__(self, "key", content_key([self.training.key, EVALUATION_REVISION, tests, metrics, *files]))

    @property
    def name(self) -> str:
        """Unique in its sweep, and usable as a folder's name."""
        if self.trial is not None:
            return f"{folder_name(self.label)}-trial{self.trial}"
        samples = f"-n{self.training.train[0].count}" * self.samples_in_name
        return f"{folder_name(self.label)}-r{self.training.resolution}{samples}-s{self.training.seed}"

    @property
    def parts(self) -> tuple[Part, ...]:
        return (*self.training.train, *self.training.validation, *self.tests)

    @property
    def memory(self) -> int:
        """Bytes that its data takes in one worker: the training set is there both raw and normalised."""
        sizes = {part.key: part.nbytes for part in self.parts}
        return sum(sizes.values()) + sum(sizes[part.key] for part in self.training.train)


def folder_name(label: str) -> str:
    return re.sub(r"^[.-]|[^\w.+-]", "_", label).encode()[:120].decode(errors="ignore")


def metric_name(metric: str) -> str:
    """What a metric is called in the results: a plug-in goes by the name after its colon."""
    return metric.rpartition(":")[2]


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A job's settings under the keys that a sweep file gives them."""
    return {**settings["options"], **{f"training.{key}": value for key, value in settings["training"].items()}}
