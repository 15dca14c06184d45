"""Whatever is done to a study file, it is refused in words or a participant can complete it."""

import random
import re
from collections import Counter

from plaxium.study.blocks import BLOCK_KINDS
from plaxium.study.blocks.quiz import QuizQuestion
from plaxium.study.responses import RESPONSE_KINDS
from plaxium.study.schema import Outline
from plaxium.study.tasks import Task
from tests.authoring.samples import ROWS, SMALL, TRIALS
from tests.people import Participant, visit_at

KEYS = sorted(
    {
        key
        for table in (*BLOCK_KINDS.values(), QuizQuestion, *RESPONSE_KINDS.values(), Task, Outline)
        for key in table.model_fields
    }
    | {"when", "when.frame", "include", "by_frame", "by_frame.category", "within.time", "parameters.tau", "populations"}
)
VALUES = [
    *("0", "1", "2", "-1", "0.5", "501", "1e308", "nan", "9" * 30, "true", "false", "1979-05-27", "[]", "[[]]", "{}"),
    *('""', '" "', '"\\u0000"', '"a\\nb"', '"²"', '"tiny"', '"start"', '"beach"', '"rock.svg"', '"parts/opening.toml"'),
    *('"page"', '"rate"', '"cards"', '"together"', '"radio"', '"number"', '"property"', '"interval"', '"rare"'),
    *(
        '["tiny", "tiny"]',
        "[1, 2]",
        "[{}]",
        "{ huge = 1 }",
        "{ tiny = 0 }",
        "{ by_frame = 1 }",
        '{ frame = "category" }',
    ),
    *("{ by_frame = { category = 1, property = [] } }", "{ by_frame.category.x = 1, by_frame.property.x = 2 }"),
]


def mutated(text, rng):
    lines = text.split("\n")
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        at, other = rng.randrange(len(lines)), rng.choice(lines)
        line = lines[at]
        cut = rng.randrange(len(line) + 1)
        lines[at] = rng.choice(
            [
                "",
                f"{line}\n{other}",
                f"{line}\n{rng.choice(KEYS)} = {rng.choice(VALUES)}",
                f"{line.partition('=')[0]}= {rng.choice(VALUES)}" if "=" in line else line[1:-1],
                re.sub(r"\d+", lambda _: rng.choice("0123456789"), line),
                line[:cut] + rng.choice("\"'[]{}.,=#\\“ \t\né") + line[cut + rng.randrange(2) :],
            ]
        )
    return "\n".join(lines)


def complete(person):
    """Also fills in any question that has become required."""
    while person.page.step != "end":
        page = person.page
        if page.step == "survey":
            person.post(
                **{n: page.choices[n][0] if n in page.choices else a.get("min", "x") for n, a in page.inputs.items()}
            )
            assert person.reply.status_code == 200
        else:
            person.go_on()


def test_a_mutated_study_is_refused_in_words_or_can_be_completed(editor, researcher, client, db):
    rng, outcomes = random.Random(0), Counter()
    for number in range(120):
        text = mutated(SMALL, rng)
        reply = editor.save(text)
        assert reply.status_code == 200, text
        passed = "No errors" in reply.text
        outcomes[passed] += 1
        if passed:
            assert researcher.get("/admin/studies/shells/print").status_code == 200, text
            assert researcher.submit("/admin/launch", study="shells", name=f"r{number}", per_cell=1).status_code == 200
            for _ in range(2):
                complete(Participant(client, db, f"/s/r{number}"))
        else:
            assert '<li class="note bad">shells.toml' in reply.text, text
    assert min(outcomes[True], outcomes[False]) > 20


TABLE_VALUES = [
    *('"size"', '"item"', '"told"', '"key"', '"{{animal}}"', '"{{age}}"', '"{{hits}}"', '"{{key}}"', '"flies"', "3"),
    *('"item,animal\\n1,2"', '["size", "key"]', "{ small = 1, large = 2 }", '{ size = "small" }', "{ size = [] }"),
    *('"flies = Yes"', '"slider"', '"multiple"', '"ranking"', '"pair"', '"grid"', "true", "2"),
]


def test_a_mutated_study_with_trials_is_refused_in_words_or_can_be_completed(editor, researcher, plaxium, client, db):
    rng, outcomes = random.Random(0), Counter()
    keys = sorted({*BLOCK_KINDS["trials"].model_fields, "each", "answer", "options", "right", "new_screen"})
    for number in range(60):
        after = rng.choice(["repeat = 3", "repeat = 3", 'name = "flies"'])
        added = TRIALS.replace(after, f"{after}\n{rng.choice(keys)} = {rng.choice(TABLE_VALUES)}")
        text, rows = rng.choice([(mutated(TRIALS, rng), ROWS), (added, ROWS), (TRIALS, mutated(ROWS, rng))])
        reply = editor.save(text, files={"rows.csv": rows.encode()})
        assert reply.status_code == 200, text + rows
        outcomes[passed := "No errors" in reply.text] += 1
        if not passed:
            assert re.search(r'<li class="note bad">(shells.toml|rows.csv)', reply.text), text + rows
            continue
        assert researcher.get("/admin/studies/shells/print").status_code == 200, text + rows
        plaxium("launch", "shells", "--name", f"r{number}", "--per-cell", 1, "--pilot")
        person = Participant(client, db, f"/s/r{number}").post()
        while not (moment := visit_at(db, person.address).moment).ending:
            assert person.post(**moment.block.simulated_answer(moment)).reply.status_code == 200, text + rows
    assert min(outcomes[True], outcomes[False]) > 8
