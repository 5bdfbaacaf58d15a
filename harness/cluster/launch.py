"""Runs one job on the cluster until it has an outcome. A worker or node that dies costs only a restart.

A job with one worker is a plain task on a reused process. Only one with several pays for starting Ray Train.
"""

import math
from dataclasses import replace

import ray
import torch

from harness.cluster import startup
from harness.cluster.context import Context
from harness.cluster.placement import Placement
from harness.jobs import cost, worker
from harness.jobs.job import Job
from harness.jobs.store import Store, read_outcome
from harness.jobs.train import trained
from harness.records import FAILED, OUT_OF_MEMORY
from harness.training.setup import choose_device

ATTEMPTS = 4  # in a row that end in a dead worker without getting any further


def enter(context: Context, placement: Placement) -> torch.device:
    """Set this worker up for a job, and return its device."""
    context.enter()
    torch.set_num_threads(placement.threads)
    return choose_device(None if placement.gpus else "cpu")


# Otherwise a process that used a GPU is not reused, and a trial's task is confined to the trial's placement group.
@ray.remote(max_calls=0, max_retries=0, scheduling_strategy="DEFAULT")
def _run(context: Context, job: Job, store: Store, placement: Placement) -> None:
    device = enter(context, placement)
    worker.run(job, store, device)
    if device.type == "cuda":
        torch.cuda.empty_cache()


@ray.remote(max_calls=0, max_retries=1)
def _measure(context: Context, job: Job, store: Store, placement: Placement) -> cost.Cost:
    device = enter(context, placement)
    first_shards = [next(iter(store.dataset(part))) for part in job.training.train]
    measured = cost.measure(job, [shard[: cost.PROBE_SAMPLES] for shard in first_shards], device)
    if device.type == "cuda":
        torch.cuda.empty_cache()
    return measured


def measure(context: Context, jobs: list[Job], store: Store, gpus: bool) -> dict[str, cost.Cost]:
    """By job key. Each kind of job is timed once, on the kind of device that it will run on."""
    placement = Placement(gpus=int(gpus))
    kinds = {cost.cost_key(job): job for job in jobs}
    probe = _measure.options(num_gpus=placement.gpus)
    tasks = {key: probe.remote(context, job, store, placement) for key, job in kinds.items()}
    costs = {}
    for key, task in tasks.items():
        try:
            costs[key] = ray.get(task)
        except ray.exceptions.RayError:  # the job will meet the same fate, which is then its outcome
            costs[key] = cost.Cost()
    return {job.key: costs[cost.cost_key(job)] for job in jobs}


def launch(context: Context, job: Job, store: Store, wanted: Placement) -> None:
    files = store.files(job)
    files.outcome.delete()  # an earlier failure's
    deaths, furthest = 0, 0
    while not files.outcome.is_file():
        try:
            _attempt(context, job, store, startup.capacity().fitted(wanted))
        except ray.exceptions.RayError as error:
            if isinstance(error, ray.exceptions.RayTaskError) and worker.is_storage_error(error.cause):
                raise error.cause from None
            progress = read_outcome(files.progress)
            deaths = 0 if progress and progress.steps > furthest and files.checkpoint.is_file() else deaths + 1
            furthest = max(furthest, progress.steps if progress else 0)
            if deaths >= ATTEMPTS and not files.outcome.is_file():
                status = OUT_OF_MEMORY if isinstance(error, ray.exceptions.OutOfMemoryError) else FAILED
                worker.record_failure(job, store, status, f"its worker died {deaths} times. The last time: {error}")


def _attempt(context: Context, job: Job, store: Store, placement: Placement) -> None:
    if placement.workers > 1 and trained(job, store) is None:
        from harness.cluster.ddp import train_distributed

        train_distributed(context, job, store, placement)
        return
    alone = replace(placement, workers=1)
    memory = 2 ** math.floor(math.log2(job.memory))  # rounded, so that Ray sees few kinds of task
    ray.get(_run.options(num_cpus=alone.threads, num_gpus=alone.gpus, memory=memory).remote(context, job, store, alone))
