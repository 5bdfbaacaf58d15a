"""One sweep as its folder shows it: what it needs of the shared trainings and datasets, and what is its own."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from data_gen.common.storage import Location
from harness.results import needs
from harness.results.home import ARTIFACTS, DETAILS, LOGGED_MODELS, TUNE, hashed_names
from harness.results.lock import is_claimed

_RECORDS = (needs.FILE, "ledger.json", "identity")  # a folder with one of these is a sweep's
_OWN_ENTRIES = ("models", "report", "best.yaml", TUNE, *_RECORDS)


@dataclass(frozen=True)
class StoredSweep:
    home: Location
    name: str

    @property
    def folder(self) -> Location:
        return self.home / self.name

    @property
    def artifacts(self) -> Location:
        return self.home / ARTIFACTS / self.name

    def exists(self) -> bool:
        try:
            return any((self.folder / name).is_file() for name in _RECORDS)
        except OSError:
            if self.home.remote or self.name != "lost+found":
                raise  # It could be a colleague's sweep, whose needs must not be overlooked.
            return False

    @cached_property
    def needs(self) -> needs.Needs | None:
        return needs.Needs.of_sweep(self.folder)

    @cached_property
    def running(self) -> bool:
        return is_claimed(self.folder)

    @cached_property
    def trainings(self) -> set[str]:
        """The keys of those that it uses. A sweep without a record may use any that are inside its folder."""
        return self.needs.trainings if self.needs else set(hashed_names(self.folder / "jobs"))

    @cached_property
    def read_places(self) -> set[Location]:
        """The datasets and models in the results folder that its sweep file names, and the folders that hold them."""
        paths = (path.split("/") for path in (self.needs.inputs if self.needs else ()))
        inside = (parts[:length] for parts in paths for length in range(1, len(parts) + 1))
        return {Location(self.home.root, (*self.home.parts, *parts)) for parts in inside}

    @property
    def searching(self) -> bool:
        return bool(self.needs and self.needs.searching)

    def may_need(self, training: str) -> bool:
        return self.searching or training in self.trainings

    @property
    def own_places(self) -> list[Location]:
        """What belongs to it alone. Anything else in its folder is a shared training, or was put there by the user."""
        entries = set(self.folder.names())
        logged = [self.artifacts] * (self.name in (self.home / ARTIFACTS).names())
        return [*logged, *(self.folder / name for name in _OWN_ENTRIES if name in entries)]

    @cached_property
    def named_weights(self) -> set[str]:
        """The weights of its current models."""
        return weights_in(self.folder / "models" / name for name in (self.folder / "models").names())

    @cached_property
    def logged_models(self) -> dict[str, list[Location]]:
        """MLflow's files for each model that a job has logged, by the name of its weights."""
        found: dict[str, list[Location]] = {}
        for files in (self.artifacts / run / "artifacts" for run in self.artifacts.names()):
            for weights in weights_in([files / "model"]) if (files / DETAILS).is_file() else ():
                found.setdefault(weights, []).extend([files / "model", files / DETAILS])
        for entry in (self.artifacts / LOGGED_MODELS / name for name in (self.artifacts / LOGGED_MODELS).names()):
            for weights in weights_in([entry / "artifacts"]) & found.keys():
                found[weights].append(entry)
        return found


def weights_in(models: Iterable[Location]) -> set[str]:
    """The names of these models' files of weights. A name is a checksum, so it identifies its model."""
    return {name for model in models for name in model.names() if name.endswith(".safetensors")}
