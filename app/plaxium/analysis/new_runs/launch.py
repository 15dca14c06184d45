"""Launches a run. The model's prediction is stored with it, before there are any data."""

from plaxium.analysis.models.predictions import predict_study
from plaxium.analysis.results.stopping import check_stopping_rule
from plaxium.runs.creation import NewRun, create_run
from plaxium.runs.run import Run, find_run
from plaxium.store.database import Database
from plaxium.study.loading import LoadedStudy


def launch(db: Database, loaded: LoadedStudy, new: NewRun) -> Run:
    if new.settings.stopping:
        check_stopping_rule(loaded.study, new.settings.stopping, new.per_cell)
    prediction = predict_study(loaded.study)
    with db.write() as connection:
        create_run(connection, new, loaded, prediction)
    return find_run(db, new.name)
