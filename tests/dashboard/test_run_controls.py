import json

from tests.people import Participant


def launch_from_page(researcher, **changes):
    fields = {"study": "sodor-e2", "name": "Run", "per_cell": 1, "source": "pilot"}
    return researcher.submit("/admin/launch", **fields | changes)


def test_a_run_launched_from_the_page_takes_participants(researcher, client, db, plaxium):
    assert "/s/run" in launch_from_page(researcher).text
    Participant(client, db, "/s/run").finish()
    [listed] = json.loads(plaxium("runs", "--json").stdout)
    assert (listed["run"], listed["source"], listed["usable"], listed["wanted"]) == ("run", "pilot", 1, 2)


def test_a_refused_launch_names_the_cause_and_keeps_what_was_typed(researcher):
    reply = launch_from_page(researcher, name="two words", per_cell=17)
    assert reply.status_code == 400
    assert "no spaces" in reply.text
    assert 'value="17"' in reply.text


def test_the_page_cannot_launch_a_file_on_the_server(researcher, tmp_path):
    assert launch_from_page(researcher, study=str(tmp_path / "secret.toml")).status_code == 400


def test_a_name_cannot_be_used_twice(researcher):
    launch_from_page(researcher)
    assert "already a run" in launch_from_page(researcher, name="RUN").text


def test_pausing_and_closing_turn_newcomers_away_and_let_others_finish(researcher, client, db, launch):
    link = launch()
    under_way = Participant(client, db, link).go_on()
    for status, step in [("paused", "full"), ("open", "consent"), ("closed", "full")]:
        researcher.submit(f"/admin/runs/run/status/{status}")
        assert Participant(client, db, link).page.step == step
    assert under_way.finish().completion_code


def test_commands_pause_resume_and_close(plaxium, client, db, launch):
    link = launch()
    for command, step in [("pause", "full"), ("resume", "consent"), ("close", "full")]:
        plaxium(command, "run")
        assert Participant(client, db, link).page.step == step


def test_more_places_reopen_a_full_run(researcher, plaxium, client, db, launch):
    link = launch(per_cell=1)
    for add_places in (
        lambda: researcher.submit("/admin/runs/run/places", per_cell=2),
        lambda: plaxium("places", "run", 3),
    ):
        for _ in range(2):
            Participant(client, db, link).go_on()
        assert Participant(client, db, link).page.step == "full"
        add_places()
        assert Participant(client, db, link).page.step == "consent"


def test_a_misspelt_run_gets_a_suggestion_and_the_database_in_use(plaxium, launch, db):
    launch(name="spring")
    message = plaxium("pause", "sprig", fails=True).stderr
    assert "did you mean `spring`" in message
    assert db.name in message


def test_a_backup_shows_in_the_log_of_a_blind_run(plaxium, launch, tmp_path):
    launch("animals", "--blind")
    plaxium("backup", tmp_path / "copy.db")
    assert "which is blind" in plaxium("audit", "run").stdout


def test_a_real_run_needs_its_consent_filled_in_and_says_when_its_link_is_local(plaxium, researcher, tmp_path):
    consent = tmp_path / "consent.txt"
    command = ("launch", "animals", "--name", "run", "--per-cell", 1, "--consent", consent)
    consent.write_text("Run by [Your name].")
    assert "still has [Your name]" in plaxium(*command, fails=True).stderr
    consent.write_text("Contact [YOUR NAME]: by post.")
    assert "still has [YOUR NAME]" in plaxium(*command, fails=True).stderr
    consent.write_text("See [our policy](https://example.org), section [1] \\[revised].")
    assert "only on this computer" in plaxium(*command).stderr
    assert "only on this computer" in researcher.get("/admin/runs/run").text


def test_a_misspelt_command_gets_a_suggestion(plaxium):
    assert "analyze" in plaxium("analyse", "run", fails=True).stderr
