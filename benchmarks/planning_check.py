"""Compare the power that planning simulates with the power of resampling real participants.

    python benchmarks/planning_check.py FOLDER

FOLDER holds expt1.csv, expt2.csv and expt4.csv, from model/data of github.com/djnavarro/samplingframes. Each figure is
the share of studies in which a term's default Bayes factor reaches 10.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from measuring import authors_runs
from threadpoolctl import threadpool_limits

from plaxium.analysis.planning import published_truth
from plaxium.analysis.ratings import Ratings
from plaxium.cli.terminal import echo_table
from plaxium.study.anova_designs import anova_design
from plaxium.study.predictions import predict_study
from plaxium.study.simulated_people import SimulatedPeople

SIZES = (20, 60)


def powers(real: Ratings, per_cell: int, studies: int, rng: np.random.Generator) -> Iterator[tuple]:
    study = real.study
    design = anova_design(study, *next(iter(study.measures)))
    values = real.means_by(np.arange(len(study.probes)), len(study.probes))
    members = [values[real.cells == cell] for cell in range(len(study.cells))]
    published, model = (SimulatedPeople(study, means) for means in (published_truth(study), predict_study(study)))
    shares = []
    for draw in (
        lambda: np.array([rng.choice(people, per_cell) for people in members]),
        lambda: published.ratings(per_cell, rng),
        lambda: model.ratings(per_cell, rng),
    ):
        samples = [Ratings.made_up(study, draw()) for _ in range(studies)]
        shares.append(
            [np.mean([design.log_bf(one, term) >= math.log(10) for one in samples]) for term in design.terms()]
        )
    return ((study.name, per_cell, term, *map(float, row)) for term, *row in zip(design.terms(), *shares, strict=True))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--studies", default=200, show_default=True)
def main(folder: Path, studies: int) -> None:
    rng = np.random.default_rng(0)
    with threadpool_limits(1):
        rows = [row for real in authors_runs(folder).values() for n in SIZES for row in powers(real, n, studies, rng)]
    echo_table(["study", "n a cell", "term", "resampled", "published means", "model"], rows, decimals=2)
    for column, source in ((4, "published means"), (5, "model")):
        gaps = [abs(row[column] - row[3]) for row in rows]
        click.echo(f"From the {source}: mean gap {np.mean(gaps):.3f}, largest {max(gaps):.2f}, over {len(gaps)} rows")


if __name__ == "__main__":
    main()
