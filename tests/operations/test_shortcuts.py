"""Pages are kept, and short forms pass Flask by. Neither may change what anybody sees."""

import pytest

from plaxium.runs.visit import find_visit
from plaxium.web.participant.step_pages import _render
from tests.people import Participant


@pytest.mark.parametrize("study", ["sodor-e2", "birds-e1", "both-b3"])
def test_everyone_gets_the_page_that_would_be_made_for_them_alone(launch, client, db, study):
    link = launch(study)
    for _ in range(5):  # more than the cells, so that some follow in another's steps
        person = Participant(client, db, link).go_on()
        while person.page.step != "end":
            visit = find_visit(db, person.address.removeprefix("/p/"))
            assert person.page.html == _render(visit, visit.token)
            person.go_on()


@pytest.mark.parametrize("padding", ["", "x" * 3000], ids=["short", "long"])
def test_a_form_is_read_alike_whatever_its_length(launch, client, db, padding):
    person = Participant(client, db, launch()).go_to("rating")
    turn = person.page.hidden["turn"]

    def post(address, fields):
        body = f"turn={turn}&{fields}&padding={padding}"
        return client.post(address, data=body, content_type="application/x-www-form-urlencoded;charset=UTF-8")

    assert post("/p/nobody", "rating=3").status_code == 404
    assert post(person.address, "rating=%ff").status_code == 400
    assert post(person.address, "rating=99&rating=3").status_code == 400
    assert post(person.address, "rating=%33&rating=99").status_code == 200
