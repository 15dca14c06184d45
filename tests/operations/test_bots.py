import numpy as np
import pytest
from sqlalchemy import select, update

from plaxium.runs.recruiter import recruiters
from plaxium.runs.run import find_run, registered_prediction
from plaxium.store.tables import identities, participants, payments, runs
from plaxium.study.files import shipped_studies
from plaxium.study.predictions import on_scale, rated_conditions
from tests.operations.servers import free_port


def everyone(db, run="run"):
    with db.read() as connection:
        return connection.execute(select(participants).where(participants.c.run_id == find_run(db, run).id)).all()


@pytest.mark.parametrize("study", shipped_studies())
def test_a_bot_finishes_every_study_and_is_labelled(plaxium, launch, server, db, study):
    launch(study)
    said = plaxium("bots", "run", "-n", 1, "--url", server, "--pace", 0).stdout
    assert "1 finished" in said
    assert "sent again: none" in said
    assert [(bot.status, bot.simulated, bot.quiz_failures) for bot in everyone(db)] == [("finished", True, 0)]


@pytest.mark.parametrize("recruiter", recruiters())
def test_bots_need_no_recruiter_id_and_earn_no_payment(plaxium, launch, server, db, recruiter):
    launch("hormones", "--recruiter", recruiter)
    assert "2 finished" in plaxium("bots", "run", "-n", 2, "--url", server, "--pace", 0).stdout
    with db.read() as connection:
        assert not connection.execute(select(identities)).all() + connection.execute(select(payments)).all()


def test_bots_find_the_server_by_themselves_and_rate_from_the_model(plaxium, launch, serve, db):
    server = serve(PLAXIUM_PUBLIC_URL="")
    assert f"{server.url}/s/run" in plaxium("launch", "sodor-e3", "--name", "run", "--per-cell", 10, "--pilot").stdout
    run = find_run(db, "run")
    places = 10 * len(run.study.cells)
    said = plaxium("bots", "run", "-n", places + 2, "--pace", 0).stdout
    assert f"{places} finished\n2 turned away (full)" in said

    with db.read() as connection:
        prediction = registered_prediction(connection, run)
    bots, predicted, given = everyone(db), [], []
    for rated, probabilities in zip(rated_conditions(run.study), prediction, strict=True):
        predicted += on_scale(probabilities, run.study.tasks[rated.task].scale)
        given += [
            np.mean([dict(zip(*bot.ratings, strict=True))[probe] for bot in bots if bot.cell == rated.cell])
            for probe in rated.probes
        ]
    assert np.corrcoef(predicted, given)[0, 1] > 0.6


def test_bots_stay_out_of_real_runs(plaxium, launch, server, db):
    launch()
    with db.write() as connection:
        connection.execute(update(runs).values(source="real"))
    assert "only through pilots" in plaxium("bots", "run", "--url", server, fails=True).stderr
    assert not everyone(db)


def test_bots_say_when_there_is_no_server(plaxium, launch):
    launch()
    assert "No Plaxium answers" in plaxium("bots", "run", "--url", f"http://127.0.0.1:{free_port()}", fails=True).stderr
    assert "--url must begin with" in plaxium("bots", "run", "--url", "localhost:8000", fails=True).stderr
