import threading

import pytest


@pytest.fixture
def jobs_ended():
    """Waits for every job that this process started."""

    def wait():
        for thread in threading.enumerate():
            if thread.name.startswith("job-"):
                thread.join()

    yield wait
    wait()


@pytest.fixture
def simulated(plaxium):
    """Makes a simulated run, and gives the path of its Model tab."""

    def simulate(study, per_cell=10, name="run", seed=0):
        plaxium("simulate", study, "--name", name, "--per-cell", per_cell, "--seed", seed)
        return f"/admin/runs/{name}/model"

    return simulate
