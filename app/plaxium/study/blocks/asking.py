"""What the blocks that ask questions share. Each goes through its trials, and asks the same questions of each."""

import hashlib
from collections.abc import Iterable, Sequence
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar

from plaxium.study.blocks.base import Block, Response
from plaxium.study.plan import Moment, Planner, Step
from plaxium.study.responses import Asked, BadAnswer, PostedForm, Question
from plaxium.study.responses.base import TIMED_OUT

if TYPE_CHECKING:
    from plaxium.study.schema import Materials


class AskingBlock(Block):
    """A step's `draw` counts the screens of questions before it."""

    is_survey: ClassVar[bool] = False

    @property
    def screens(self) -> Sequence[slice]:
        """Which of its questions stand on each screen of a trial."""
        return [slice(None)]

    def picture_names(self, materials: "Materials", dealt: Iterable[int] | None = None) -> Iterable[str]:
        return [*self.pictures, *(name for question in self.asks(materials) for name in question.picture_names)]

    def add_trial_steps(self, planner: Planner, number: int) -> None:
        for screen in range(len(self.screens)):
            planner.add_step(self.step_kind, number * len(self.screens) + screen)

    def trial_index(self, step: Step) -> int:
        """Among those that this person gets."""
        return step.draw // len(self.screens)

    def questions_at(self, moment: Moment) -> Sequence[Question]:
        return self.asks(moment.study)[self.screens[moment.step.draw % len(self.screens)]]

    def asked_at(self, moment: Moment) -> Sequence[Asked]:
        if moment.step.kind != self.step_kind:
            return ()
        questions = [question.filled(moment.quote) for question in self.questions_at(moment)]
        is_alone = len(questions) == 1 and not self.is_survey
        return [Asked(q, moment.study, self._order(q, moment), self.is_survey, is_alone) for q in questions]

    def _order(self, question: Question, moment: Moment) -> tuple[int, ...]:
        """It follows from the stored plan by a digest, which no later Python can change."""
        if not question.shuffled:
            return ()
        _, luck = moment.plan.trials[moment.step.block][self.trial_index(moment.step)]
        digests = [hashlib.sha256(f"{luck} {question.name} {n}".encode()).digest() for n in range(question.shuffled)]
        return tuple(sorted(range(question.shuffled), key=digests.__getitem__))

    def read(self, moment: Moment, form: PostedForm) -> Response:
        """Where time has run out, whatever was answered properly is kept."""
        if not moment.asked:
            return Response()
        is_late = self.has_deadline and form.get(TIMED_OUT) == "1"
        values, details = dict[str, Any](), dict[str, Any]({"timed_out": True} if is_late else {})
        for asked in moment.asked:
            question = asked.question
            try:
                values[question.name] = value = question.read(form, asked)
            except BadAnswer:
                if not is_late:
                    raise
                values[question.name] = value = None
            if question.required and not is_late and (lacking := question.unanswered(value)) is not None:
                raise BadAnswer(f"{moment.study.wording.answer_needed} {lacking}") if lacking else asked.refusal()
            details |= question.details(form, asked)
        return Response(moment.trial_number, values, details or None)

    def simulated_answer(self, moment: Moment, rng: Random | None = None) -> dict[str, str]:
        posted = (one.question.posted(one.question.simulated({}, rng or Random()), one) for one in moment.asked)
        return {name: text for fields in posted for name, text in fields.items()}


def screens_of(questions: Sequence[Question]) -> list[slice]:
    starts = [at for at, question in enumerate(questions) if question.new_screen or not at]
    return list(map(slice, starts, [*starts[1:], len(questions)]))


def with_defaults(questions: Any, **defaults: Any) -> Any:
    """For a validator, before the questions are known to be tables."""
    if not isinstance(questions, list | tuple):
        return questions
    return [defaults | keys if isinstance(keys, dict) else keys for keys in questions]
