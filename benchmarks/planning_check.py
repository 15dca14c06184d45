"""Compare the power that planning simulates with the power of resampling real participants.

    python benchmarks/planning_check.py FOLDER

FOLDER holds expt1.csv, expt2.csv and expt4.csv, from model/data of github.com/djnavarro/samplingframes. Each figure is
the share of studies in which a term's matched Bayes factor reaches 10.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from threadpoolctl import threadpool_limits

from plaxium.analysis.importing.run import import_run
from plaxium.analysis.models.noise import SimulatedPeople
from plaxium.analysis.models.predictions import predict_study
from plaxium.analysis.planning.truth import published_truth
from plaxium.analysis.results.anova_designs import anova_design, rated_tasks
from plaxium.analysis.results.ratings import Ratings, load_ratings
from plaxium.cli.terminal import echo_table
from plaxium.settings import Settings
from plaxium.store.database import open_database
from plaxium.study.loading import load_study

FILES = {"birds-e1": ("expt1.csv", None), "sodor-e2": ("expt2.csv", "0-9"), "sodor-e4": ("expt4.csv", None)}
SIZES = (20, 60)


def powers(real: Ratings, per_cell: int, studies: int, rng: np.random.Generator) -> Iterator[tuple]:
    study = real.study
    design = anova_design(study, rated_tasks(study)[0])
    members = [real.values[real.cells == cell] for cell in range(len(study.cells))]
    published, model = (SimulatedPeople(study, means) for means in (published_truth(study), predict_study(study)))
    shares = []
    for draw in (
        lambda: np.array([rng.choice(people, per_cell) for people in members]),
        lambda: published.ratings(per_cell, rng),
        lambda: model.ratings(per_cell, rng),
    ):
        anovas = [design.anova(Ratings.made_up(study, draw())) for _ in range(studies)]
        shares.append(np.mean([[e.log_bf_matched >= math.log(10) for e in a.effects.values()] for a in anovas], axis=0))
    return ((study.name, per_cell, term, *map(float, row)) for term, *row in zip(design.terms(), *shares, strict=True))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--studies", default=200, show_default=True)
def main(folder: Path, studies: int) -> None:
    rows, rng = [], np.random.default_rng(0)
    with TemporaryDirectory() as home, threadpool_limits(1):
        db = open_database(Settings(Path(home)))
        for name, (file_name, scale) in FILES.items():
            with (folder / file_name).open("rb") as file:
                real = load_ratings(db, import_run(db, file, load_study(name), name, scale).run)
            rows += [row for per_cell in SIZES for row in powers(real, per_cell, studies, rng)]
        db.engine.dispose()
    echo_table(["study", "n a cell", "term", "resampled", "published means", "model"], rows, decimals=2)
    for column, source in ((4, "published means"), (5, "model")):
        gaps = [abs(row[column] - row[3]) for row in rows]
        click.echo(f"From the {source}: mean gap {np.mean(gaps):.3f}, largest {max(gaps):.2f}, over {len(gaps)} rows")


if __name__ == "__main__":
    main()
