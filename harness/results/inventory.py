"""What a results folder holds: its sweeps, and the shared trainings and datasets that none of them needs."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from data_gen.common.errors import UserError, suggestion
from data_gen.common.storage import Location
from harness.results.home import DATASETS, TRAININGS, hashed_names, sweep_names, trainings_inside_sweeps
from harness.results.outcome import read_outcome
from harness.results.records import MISSING
from harness.results.stored_sweep import StoredSweep, weights_in


@dataclass(frozen=True)
class Unneeded:
    """What can be deleted from a results folder."""

    sweeps: list[Location]
    trainings: list[Location]
    logged_models: list[Location]  # MLflow's files of those trainings, and of any that were replaced
    datasets: list[Location]

    @property
    def places(self) -> list[Location]:
        return [*self.sweeps, *self.logged_models, *self.trainings, *self.datasets]


class Inventory:
    def __init__(self, home: Location, registered: Collection[str] = ()) -> None:
        """`registered` has the ids of the MLflow runs and logged models that a registered model comes from."""
        self.home, self._registered = home, set(registered)
        candidates = (StoredSweep(home, name) for name in sweep_names(home))
        self.sweeps = {sweep.name: sweep for sweep in candidates if sweep.exists()}
        self.datasets = {key: home / DATASETS / key for key in hashed_names(home / DATASETS)}
        self.trainings = {key: [home / TRAININGS / key] for key in hashed_names(home / TRAININGS)}
        for key, holders in trainings_inside_sweeps(home).items():
            self.trainings.setdefault(key, []).extend(home / name / "jobs" / key for name in holders)

    def sweep(self, name: str) -> StoredSweep:
        if name not in self.sweeps:
            raise UserError(f"there is no sweep '{name}' in {self.home}. {suggestion(name, self.sweeps)}")
        return self.sweeps[name]

    def used_by(self, sweep: StoredSweep) -> list[Location]:
        datasets = [self.datasets[key] for key in (sweep.needs.datasets if sweep.needs else ()) if key in self.datasets]
        return [*sweep.own_places, *self._folders(sweep.trainings), *datasets]

    def statuses(self, sweep: StoredSweep) -> Counter[str]:
        """How many of the sweep's jobs have each status."""

        def status(training: str, job: str) -> str:
            outcomes = (read_outcome(folder / f"{job}.json") for folder in self.trainings.get(training, ()))
            return next((outcome.status for outcome in outcomes if outcome), MISSING)

        return Counter(status(*keys) for keys in (sweep.needs.jobs if sweep.needs else ()))

    def unneeded(self, removed: Collection[str] = ()) -> Unneeded:
        """What no sweep needs once those named are gone. Where a sweep's needs are not known, it may need anything."""
        kept = [sweep for name, sweep in self.sweeps.items() if name not in removed]
        used = [self.trainings if sweep.searching else sweep.trainings for sweep in kept]
        trainings, read = set(self.trainings).difference(*used), {each for s in kept for each in s.read_places}
        needed = [sweep.needs.datasets if sweep.needs else self.datasets for sweep in kept]
        groups = (
            [place for name in removed for place in self.sweep(name).own_places],
            self._folders(trainings),
            list(self._outdated_models(kept, self.trainings.keys() - trainings)),
            [self.datasets[key] for key in sorted(set(self.datasets).difference(*needed))],
        )
        return Unneeded(*([place for place in group if place not in read] for group in groups))

    def reasons_to_keep(self, removed: Collection[str] = ()) -> Iterator[str]:
        """Why `unneeded` leaves out more than the sweeps are known to need."""
        for sweep in (sweep for name, sweep in self.sweeps.items() if name not in removed):
            if sweep.needs is None:
                yield f"All datasets are kept, because {sweep.name} has no record of its own. Run it again to make one."
            elif sweep.searching:
                yield f"All trainings are kept until the search of {sweep.name} is over."
            for place in (place for name in removed for place in self.sweep(name).own_places):
                if place in sweep.read_places:
                    yield f"{place} is kept, because {sweep.name} continues a model in it."

    def has_registered_model(self, sweep: StoredSweep) -> bool:
        return any(map(self._is_registered, sweep.logged_models.values()))

    def _is_registered(self, logged: Iterable[Location]) -> bool:
        return any(self._registered.intersection(place.parts) for place in logged)

    def _folders(self, keys: Collection[str]) -> list[Location]:
        return [folder for key in sorted(keys) for folder in self.trainings.get(key, ())]

    @cached_property
    def _weights(self) -> dict[str, set[str]]:
        return {key: weights_in(folder / "model" for folder in folders) for key, folders in self.trainings.items()}

    def _outdated_models(self, sweeps: list[StoredSweep], kept_trainings: set[str]) -> Iterator[Location]:
        """MLflow's files of the models that no kept training has. A running sweep may be logging a new one."""
        trained = {weights for key in kept_trainings for weights in self._weights[key]}
        for sweep in sweeps:
            for weights, places in sweep.logged_models.items():
                if not (weights in trained or weights in sweep.named_weights or self._is_registered(places)):
                    yield from () if sweep.running else places
