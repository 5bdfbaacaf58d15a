"""The results folder. It never depends on the working directory, which in a Ray job can be a cache."""

import os

from data_gen.errors import UserError
from data_gen.storage import Location


def results_home(out: str | None) -> Location:
    given = out or os.environ.get("LIFTBENCH_HOME") or "~/liftbench_results"
    home = Location.at(given)
    if not home.remote and {"runtime_resources", "working_dir_files"} <= set(home.path.parts):
        raise UserError(
            f"--out {given} is inside this job's working directory, which Ray deletes. Give an absolute path."
        )
    return home
