"""Time the model commands as a user runs them, start-up included, and test the recovery of parameters.

    python benchmarks/model_commands.py times
    python benchmarks/model_commands.py recovery [--repeats 40]

Recovery simulates the paper's 14 conditions again and again, fits all five parameters to each simulated data set, and
counts how often the 95% interval holds the true value.
"""

import subprocess
import sys
import time
from tempfile import TemporaryDirectory

import click
import numpy as np
from threadpoolctl import threadpool_limits

from plaxium.cli.terminal import echo_table, progress_bar
from plaxium_model import bootstrap, fit, paper, simulate_curves

COMMANDS = (
    "predict --frame property --positive 4,5",
    "generalize interval 60 52 57",
    "generalize numbers 16 8 2 64",
    "generalize animals horse cow mouse",
    "fit --quick",
    "fit",
    "fit --compare",
    "robustness",
    "reproduce",
)
TRUTH = {"sigma": 0.8, "tau": 1.2, "rho": 0.3, "mu": -0.4, "alpha": 0.8}
PARTICIPANTS_PER_CONDITION = 50


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
def times() -> None:
    with TemporaryDirectory() as folder:
        for command in COMMANDS:
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "plaxium", *command.split()], cwd=folder, check=True, capture_output=True
            )
            click.echo(f"{time.perf_counter() - start:6.2f} s  plaxium {command}")


@main.command()
@click.option("--repeats", type=click.IntRange(2), default=40, show_default=True)
def recovery(repeats: int) -> None:
    design = [condition for key, condition in paper.CONDITIONS.items() if key[0] in paper.CORRELATIONS]
    fits, intervals = [], []
    with threadpool_limits(1), progress_bar("Simulating and fitting") as progress:
        for seed in range(repeats):
            fits.append(fit(simulate_curves(design, range(1, 8), TRUTH, PARTICIPANTS_PER_CONDITION, seed=seed)))
            intervals.append(bootstrap(fits[-1], seed=seed))
            progress(seed + 1, repeats)
    rows = []
    for name, true in TRUTH.items():
        estimates = [fitted.values[name] for fitted in fits]
        covered = sum(interval[name][0] <= true <= interval[name][1] for interval in intervals)
        rows.append((name, true, np.mean(estimates), np.std(estimates, ddof=1), covered))
    echo_table(["parameter", "true", "mean estimate", "SD", f"covered, of {repeats}"], rows)


if __name__ == "__main__":
    main()
