"""What `plaxium fit` is given to fit: runs, files of means and published experiments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO

from plaxium.analysis.fitting import fits
from plaxium.analysis.models.contenders import CONTENDERS
from plaxium.analysis.paper import published
from plaxium.errors import Refused
from plaxium_model import Curve, Model

if TYPE_CHECKING:
    from plaxium.analysis.fitting.task_data import TaskData


@dataclass(frozen=True)
class Given:
    to_fit: fits.Sources
    to_predict: fits.Sources
    contenders: tuple[Model, ...]
    tasks: dict[str, "TaskData"]  # those of `to_fit` that come from runs

    def count(self, what: str) -> dict[str, int | str]:
        return {name: data.basis[what] for name, data in self.tasks.items()}

    def model_named(self, name: str | None) -> Model:
        by_name = {model.name: model for model in self.contenders}
        if name and name not in by_name:
            raise Refused(f"The {name} model cannot be fitted to these data. Choose from: {', '.join(by_name)}.")
        return by_name[name] if name else self.contenders[0]

    def registered_values(self, model: Model, chosen: Sequence[str]) -> dict[str, float]:
        """Those on which the runs agree. They must agree on any that is neither estimated nor given (`chosen`)."""
        values = {}
        for name, usual in model.defaults.items():
            found = {data.registered_values.get(name, usual) for data in self.tasks.values()}
            if len(found) == 1:
                values[name] = found.pop()
            elif found and name not in chosen:
                raise Refused(f"These runs registered different values of {name}. Give it a value, or estimate it.")
        return values


def gather(
    runs: Sequence[str], task: str | None, means: Sequence[tuple[str, BinaryIO]], experiments: list[str]
) -> Given:
    if task and not runs:
        raise Refused("--task chooses among a run's tasks, so name a run too.")
    tasks = _read_runs(runs, task) if runs else {}
    own = {file.name: _read_means(study, file) for study, file in means}
    if len(own) < len(means):
        raise Refused("--means names the same file twice.")
    chosen = [name.upper() for name in experiments] or ([] if own or tasks else list(published.MODELLED))
    kinds = {data.task.model for data in tasks.values()} | ({"frames"} if own or chosen else set())
    if len(kinds) > 1:
        raise Refused(
            f"These data need different models ({', '.join(sorted(kinds))}). Fit one run or --task at a time."
        )
    to_fit = {name: data.curves() for name, data in tasks.items()} | own | published.curves_by_experiment(chosen)
    others = [name for name in published.EXPERIMENTS if chosen and name not in chosen]
    return Given(to_fit, published.curves_by_experiment(others), CONTENDERS[kinds.pop()], tasks)


def _read_runs(names: Sequence[str], task: str | None) -> dict[str, "TaskData"]:
    from plaxium.analysis.fitting.task_data import load_tasks  # The database is slow to import.
    from plaxium.cli.installation import connect
    from plaxium.runs.run import find_run

    db = connect()
    found = (data for name in names for data in load_tasks(db, find_run(db, name), task))
    return {data.run.name + (f"/{data.name}" if len(data.run.study.tasks) > 1 else ""): data for data in found}


def _read_means(study: str, file: BinaryIO) -> list[Curve]:
    from plaxium.analysis.fitting.cell_means import read_cell_means  # Study files are slow to import.
    from plaxium.study.loading import load_study

    loaded = load_study(study)
    try:
        return read_cell_means(loaded.study, file)
    except Refused as refusal:
        raise Refused(f"{file.name}: {refusal}") from refusal
