"""How often 95% intervals hold the truth, at the smallest n for which they are shown.

    python benchmarks/interval_coverage.py {means,fits,linearised,rivals} AUTHORS_FOLDER [--studies 100] [--only E1]

AUTHORS_FOLDER holds expt1.csv, expt2.csv and expt4.csv of Hayes, Banner, Forrester & Navarro. Each study draws its
people, with replacement, from a population: the authors' participants, or simulated ones. The truth is what the whole
population gives. The command and the Model tab call the library's `bootstrap` and `compare` with the ratings, and
`plaxium fit --means` calls them with n and sd only, so each study is analysed in both ways.
"""

import csv
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np
from threadpoolctl import threadpool_limits

from plaxium.analysis.ratings import Ratings
from plaxium.cli.terminal import echo_table
from plaxium.study.loading import load_study
from plaxium.study.predictions import predict_study
from plaxium.study.schema import Study
from plaxium.study.simulated_people import SimulatedPeople
from plaxium_model import Curve, Model, bootstrap, compare, fit
from plaxium_model.fitting.curve import all_means
from plaxium_model.fitting.intervals import MIN_PER_CELL, resample_means
from plaxium_model.models import Array

# Study, file, the first column of ratings, and the words in columns 4 and 5 that mark each cell.
REAL = {
    "E1": ("birds-e1", "expt1.csv", 5, {"positive": "positive", "positive_negative": "negative"}),
    "E2": ("sodor-e2", "expt2.csv", 4, {}),
    "E4": ("sodor-e4", "expt4.csv", 14, {"large_common": "large", "large_rare": "small"}),
}
SIMULATED = ("sodor-e4", "hormones", "numbers", "animals")
SIMULATED_PER_CELL = 20_000
RESAMPLES = 100  # A quarter of the default, for speed. The number changes an interval's noise, and not its level.


@dataclass(frozen=True)
class Population:
    study: Study
    cells: list[Array]  # each (people, probes)
    free: tuple[str, ...] | None = None  # the parameters to estimate, if not all

    @property
    def model(self) -> Model:
        return next(iter(self.study.tasks.values())).predictor

    def everyone(self) -> Ratings:
        return self._ratings(self.cells)

    def draw(self, n: int, rng: np.random.Generator) -> Ratings:
        return self._ratings([rng.choice(people, n) for people in self.cells])

    def _ratings(self, by_cell: list[Array]) -> Ratings:
        return Ratings.made_up(self.study, by_cell)


def population(name: str, folder: Path) -> Population:
    if name in SIMULATED:
        study = load_study(name).study
        people = SimulatedPeople(study, predict_study(study))
        return Population(study, list(people.ratings(SIMULATED_PER_CELL, np.random.default_rng(0))))
    study_name, file_name, first, spelling = REAL[name]
    study = load_study(study_name).study
    with (folder / file_name).open(newline="") as file:
        rows = np.char.lower(np.array(list(csv.reader(file))[1:]))
    ratings = rows[:, first : first + len(study.probes)].astype(float)
    ratings += 10 - ratings.max()  # A file may code the 1-10 scale as 0-9.
    marks = [[spelling.get(level, level) for level in cell.levels.values()] for cell in study.cells]
    return Population(study, [ratings[np.isin(rows[:, 3:5], words).sum(axis=1) == len(words)] for words in marks])


def both_ways(ratings: Ratings) -> dict[str, list[Curve]]:
    curves = ratings.curves()
    summaries = [
        Curve(
            curve.condition,
            curve.positions.tolist(),
            curve.means,
            curve.n,
            curve.sd,
            cell=one.condition.sources[0].rated.cell,
        )
        for curve, one in zip(curves, ratings.conditions, strict=True)
    ]
    return {"ratings": curves, "n and sd": summaries}


@click.group(help=__doc__)
@click.pass_context
def main(context: click.Context) -> None:
    context.with_resource(threadpool_limits(1))


def measurement(measure: Callable[[Population, int, np.random.Generator], None]) -> None:
    @main.command(measure.__name__)
    @click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
    @click.option("--studies", type=click.IntRange(1), default=100, show_default=True)
    @click.option("--only", type=click.Choice([*REAL, *SIMULATED]), multiple=True)
    @click.option("--free", multiple=True, help="A parameter to estimate.  [default: all]")
    def command(folder: Path, studies: int, only: tuple[str, ...], free: tuple[str, ...]) -> None:
        for name in only or (*REAL, *SIMULATED):
            click.echo(f"\n{name}, {'real' if name in REAL else 'simulated'} participants, {studies} studies")
            measure(replace(population(name, folder), free=free or None), studies, np.random.default_rng(1))


@measurement
def means(people: Population, studies: int, rng: np.random.Generator) -> None:
    truth = np.concatenate([one.means for one in people.everyone().conditions])
    rows = []
    for n in (2, 5, 10, 30):
        edges = [np.hstack([one.interval for one in people.draw(n, rng).conditions]) for _ in range(studies)]
        covered = np.mean([(lower <= truth) & (truth <= upper) for lower, upper in edges], axis=0)
        rows.append((n, covered.mean(), covered.min()))
    echo_table(["n a cell", "covered", "the worst mean"], rows)


@measurement
def fits(people: Population, studies: int, rng: np.random.Generator) -> None:
    truth = fit(people.everyone().curves(), people.model, people.free)
    outcomes: dict[tuple[str, str], list[tuple[bool, bool]]] = {}
    for _ in range(studies):
        ways = both_ways(people.draw(MIN_PER_CELL, rng))
        fitted = fit(ways["ratings"], people.model, people.free)
        for way, curves in ways.items():
            intervals = bootstrap(replace(fitted, curves=tuple(curves)), RESAMPLES)
            for parameter in fitted.space.free:
                lower, upper = intervals[parameter.name]
                is_shown = (lower, upper) != (parameter.lower, parameter.upper)
                is_held = lower <= truth.values[parameter.name] <= upper
                outcomes.setdefault((way, parameter.name), []).append((is_shown, is_shown and is_held))
    rows = [(*key, truth.values[key[1]], *np.sum(found, axis=0).tolist()) for key, found in outcomes.items()]
    echo_table(["from", "parameter", "truth", "intervals shown", "covered"], rows)


@measurement
def linearised(people: Population, studies: int, rng: np.random.Generator) -> None:
    """As `fits`, but with the model replaced by its tangent at the truth, which is a hundred times quicker."""
    truth = fit(people.everyone().curves(), people.model, people.free)
    point = truth.space.point_of(truth.values).clip(0.02, 0.97)
    here, *moved = truth.space.predict(truth.curves, np.vstack([point, point + 0.02 * np.eye(len(point))]))
    estimator, true_means = np.linalg.pinv(np.array(moved) - here), all_means(truth.curves)
    covered: dict[str, list[Array]] = {}
    for _ in range(studies):
        for way, curves in both_ways(people.draw(MIN_PER_CELL, rng)).items():
            errors = (resample_means(curves, RESAMPLES, 0.95, rng) - true_means) @ estimator
            lower, upper = np.quantile(errors, [0.025, 0.975], axis=0, method="weibull")
            covered.setdefault(way, []).append((lower < 0) & (upper > 0))
    rows = [(way, np.mean(found), np.mean(found, axis=0).min()) for way, found in covered.items()]
    echo_table(["from", "covered", "the worst parameter"], rows)


@measurement
def rivals(people: Population, studies: int, rng: np.random.Generator) -> None:
    models = list(people.model.contenders.values())
    best = compare(people.everyone().curves(), models)[0].model
    verdicts: dict[str, list[tuple[bool, bool]]] = {}
    for _ in range(studies):
        for way, curves in both_ways(people.draw(MIN_PER_CELL, rng)).items():
            unbeaten = [rival.model for rival in compare(curves, models) if rival.fit and not rival.is_beaten]
            verdicts.setdefault(way, []).append((best in unbeaten, unbeaten == [best]))
    rows = [(way, best.name, *np.sum(found, axis=0).tolist()) for way, found in verdicts.items()]
    echo_table(["from", "truly best", "it was not ruled out", "it alone was named"], rows)


if __name__ == "__main__":
    main()
