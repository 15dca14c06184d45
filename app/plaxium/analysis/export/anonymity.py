"""What the bundle keeps of a participant. Typed text cannot be made safe by searching it, so none is kept."""

from dataclasses import replace
from typing import Any

from plaxium.analysis.records.people import Person
from plaxium.runs.run import Run
from plaxium.study.blocks import SurveyQuestion

# An age can equal a shorter ID by chance, and leaving it out would then tell more than keeping it.
SHORTEST_NUMERIC_ID = 4


def de_identified(run: Run, person: Person, label: str) -> Person:
    """The label is replaced because an imported one can be a recruiter ID. Sheets drop the identifying columns."""
    questions = run.study.survey_questions
    own_ids = {
        text.lstrip("0") for text in (person.recruiter_id or "", person.label) if len(text) >= SHORTEST_NUMERIC_ID
    }
    answers = [
        answer._replace(
            value={n: v for n, v in answer.value.items() if _fits(questions[n], v) and str(v) not in own_ids}
        )
        if answer.kind == "survey" and answer.value
        else answer
        for answer in person.answers
    ]
    excluded = person.excluded
    if excluded and excluded != run.settings.exclusion_for(person.flags.split()):
        excluded = "By the researcher"
    return replace(person, label=label, excluded=excluded, answers=answers)


def _fits(question: SurveyQuestion, given: Any) -> bool:
    """An imported answer can be any text, whatever the question."""
    if question.answer == "number":
        return isinstance(given, int | float) and question.min <= given <= question.max
    return given in question.options
