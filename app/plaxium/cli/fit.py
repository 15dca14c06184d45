"""`plaxium fit`"""

from typing import Any, BinaryIO

import click

import plaxium_model
from plaxium.analysis import fits, published
from plaxium.analysis.model_errors import refusing_model_errors
from plaxium.cli.model_options import given, model_options, split_words
from plaxium.cli.terminal import echo_json, echo_table, json_option, progress_bar, seed_option
from plaxium.errors import Refused
from plaxium_model.fitting.intervals import MAX_RESAMPLES, MIN_RESAMPLES, RESAMPLES


@click.command()
@click.option(
    "--published",
    "experiments",
    metavar="E1,E2",
    multiple=True,
    callback=split_words,
    help="The published experiments to fit. The others are predicted.  [default, with no --means: E1,E2,E4]",
)
@click.option(
    "--means",
    type=(str, click.File("rb")),
    metavar="STUDY FILE",
    multiple=True,
    help="Your own cell means: a CSV file with the study's factors, item, mean, n and sd. Repeatable.",
)
@click.option(
    "--free",
    metavar="NAMES",
    multiple=True,
    callback=split_words,
    help="The parameters to estimate.  [default: all that are not given a value]",
)
@model_options
@click.option(
    "--resamples",
    type=click.IntRange(MIN_RESAMPLES, MAX_RESAMPLES),
    default=RESAMPLES,
    show_default=True,
    help="Bootstrap resamples.",
)
@click.option("--quick", is_flag=True, help="Leave out the intervals and the cross-validation.")
@click.option("--compare", is_flag=True, help="Rank all the models by cross-validated error instead.")
@seed_option
@json_option
@refusing_model_errors()
def fit(
    experiments: list[str],
    means: tuple[tuple[str, BinaryIO], ...],
    free: list[str],
    model: plaxium_model.Model,
    resamples: int,
    quick: bool,
    compare: bool,
    seed: int,
    as_json: bool,
    **parameters: float | None,
) -> None:
    """Estimate one set of parameters from cell means, with 95% intervals and cross-validated error.

    A parameter that is given a value stays at it, unless --free names it too: then the search starts there.

    \b
    plaxium fit --published E1,E2,E4
    plaxium fit --published E2 --free rho,alpha
    plaxium fit --means sodor-e2 means.csv
    plaxium fit --compare
    """
    to_fit, to_predict = _sources(experiments, means)
    values = given(parameters)
    if compare:
        if free or values or model is not plaxium_model.FRAMES_MODEL:
            raise Refused(
                "--compare estimates every parameter of every model, so it takes no --model, --free or value."
            )
        with progress_bar("Comparing the models") as progress:
            rivals = plaxium_model.compare(fits.pooled(to_fit), progress=progress)
        (echo_json if as_json else _echo_rivals)({"rivals": [fits.describe_rival(rival) for rival in rivals]})
        return

    names = [name.lower().replace("-", "_") for name in free] or [name for name in model.defaults if name not in values]
    with progress_bar("Fitting") as progress:
        fitted = plaxium_model.fit(fits.pooled(to_fit), model, names, values, progress)
    result = fits.describe_fit(fitted)
    result["fitted"] = fits.describe_scores(to_fit, model, fitted.values)
    result["predicted"] = fits.describe_scores(to_predict, model, fitted.values)
    if not quick:
        with progress_bar("Resampling and cross-validating") as progress:
            result |= fits.describe_uncertainty(fitted, resamples, seed, progress)
    (echo_json if as_json else _echo_fit)(result)


def _sources(experiments: list[str], means: tuple[tuple[str, BinaryIO], ...]) -> tuple[fits.Sources, fits.Sources]:
    """The curves to fit, and the curves only to predict."""
    own = {file.name: _read_means(study, file) for study, file in means}
    if len(own) < len(means):
        raise Refused("--means names the same file twice.")
    chosen = [name.upper() for name in experiments] or ([] if own else list(published.MODELLED))
    others = [name for name in published.EXPERIMENTS if chosen and name not in chosen]
    return own | published.curves_by_experiment(chosen), published.curves_by_experiment(others)


def _read_means(study: str, file: BinaryIO) -> list[plaxium_model.Curve]:
    from plaxium.analysis.cell_means import read_cell_means  # Study files are slow to import.
    from plaxium.study.loading import load_study

    loaded = load_study(study)
    try:
        return read_cell_means(loaded.study, file)
    except Refused as refusal:
        raise Refused(f"{file.name}: {refusal}") from refusal


def _echo_fit(result: dict[str, Any]) -> None:
    intervals = result.get("intervals") or {}
    rows = []
    for name, value in result["parameters"].items():
        remark = "" if name in result["free"] else "fixed"
        if name in result["undetermined"]:
            remark = "not estimated: it changes none of these predictions"
        elif name in result["at_bound"]:
            remark = "at the edge of its range"
        rows.append(
            (name, float(value), "{:.3f} to {:.3f}".format(*intervals[name]) if name in intervals else "", remark)
        )
    echo_table(["parameter", "value", "95% interval" if intervals else "", ""], rows)
    click.echo()
    roles = ("fitted", "predicted")
    echo_table(
        ["data", "", "r", "RMSE"],
        [(name, role, s["r"], s["rmse"]) for role in roles for name, s in result[role].items()],
    )
    click.echo(f"\nRMSE of the fit, in probability: {result['rmse']:.3f}")
    if validation := result.get("cross_validation"):
        click.echo("Cross-validated in {folds} folds: {rmse:.3f}".format(**validation))
    for note in result.get("notes", []):
        click.echo(note)
    if "E3" in result["fitted"] | result["predicted"]:
        click.echo(published.E3_NOTE)


def _echo_rivals(result: dict[str, Any]) -> None:
    ranked = [rival for rival in result["rivals"] if "refusal" not in rival]
    rows = [(r["model"], len(r["free"]), r["r"], r["rmse"], r["cross_validation"]["rmse"]) for r in ranked]
    echo_table(["model", "parameters", "r", "RMSE", "cross-validated RMSE"], rows)
    for rival in result["rivals"]:
        if "refusal" in rival:
            click.echo(f"{rival['model']}: {rival['refusal']}")
