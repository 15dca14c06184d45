"""Reads a posted form as the answer to a step."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from plaxium.runs.visit import Visit
from plaxium.study.blocks import Quiz, Rate, Sample, Survey, SurveyQuestion
from plaxium.study.wording import Wording

MAX_LENGTH = {"text": 500, "paragraph": 5000}

Form = Mapping[str, str]


class BadAnswer(Exception):
    """The message is for the participant, in the study's wording."""


@dataclass(frozen=True)
class Response:
    probe: int | None = None
    rating: int | None = None
    value: dict[str, Any] | None = None


def read_response(visit: Visit, form: Form) -> Response:
    study, step = visit.run.study, visit.plan.steps[visit.cursor]
    block, draws = visit.cell.blocks[step.block], visit.plan.draws.get(step.block, ())
    match block:
        case Rate():
            probe = study.probe(block, draws[step.draw].item)
            rating = _one_of(study.tasks[probe.task].scale.points, form.get("rating"), study.wording)
            return Response(probe=study.probes[probe], rating=rating)
        case Survey():
            return Response(
                value={q.name: _survey_answer(q, form.get(q.name, ""), study.wording) for q in block.questions}
            )
        case Quiz() if step.kind == "quiz":
            return Response(value=_quiz_answer(block, form, study.wording))
        case Sample() if step.kind == "sample" and step.draw < len(draws):
            value: dict[str, Any] = {"item": draws[step.draw].item, "status": draws[step.draw].status}
            if block.display == "boxes":
                closed = [box for box in range(1, block.boxes + 1) if box not in visit.opened_boxes]
                value["box"] = _one_of(closed, form.get("box"), study.wording)
            return Response(value=value)
    return Response()


def number_within(text: str | None, lowest: float, highest: float) -> float | None:
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if lowest <= number <= highest else None


def _one_of(choices: range | list[int], posted: str | None, wording: Wording) -> int:
    for choice in choices:
        if str(choice) == posted:
            return choice
    raise BadAnswer(wording.choose_answer)


def _survey_answer(question: SurveyQuestion, posted: str, wording: Wording) -> str | float | None:
    text = posted.replace("\0", "").replace("\r\n", "\n").strip()
    if not text:
        if question.required:
            raise BadAnswer(f"{wording.answer_needed} {question.text}")
        return None
    if question.answer == "number":
        number = number_within(text, question.min, question.max)
        if number is None:
            raise BadAnswer(f"{question.text}. {wording.number_needed} {question.min:g}–{question.max:.15g}")
        return int(number) if number.is_integer() else number
    if question.answer == "choice":
        if text not in question.options:
            raise BadAnswer(wording.choose_answer)
    elif len(text) > MAX_LENGTH[question.answer]:
        raise BadAnswer(f"{wording.answer_too_long} {question.text}")
    return text


def _quiz_answer(quiz: Quiz, form: Form, wording: Wording) -> dict[str, Any]:
    """A question left blank counts as wrong."""
    chosen = []
    for number, question in enumerate(quiz.questions, 1):
        options: dict[str | None, str | None] = {question.value(option): option for option in question.options}
        posted = form.get(f"q{number}")
        if posted is not None and posted not in options:
            raise BadAnswer(wording.choose_answer)
        chosen.append(options.get(posted))
    score = sum(option == q.right_option for q, option in zip(quiz.questions, chosen, strict=True))
    return {"chosen": chosen, "score": score, "passed": score == len(chosen)}
