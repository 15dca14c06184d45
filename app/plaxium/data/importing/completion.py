"""Whether someone got to the end, going by how many trials the design gives one person."""

from collections import Counter
from collections.abc import Collection
from functools import cache

from plaxium.runs.bulk import NewParticipant
from plaxium.runs.outcome import scored
from plaxium.runs.visit import ParticipantStatus
from plaxium.study.blocks import Block
from plaxium.study.schema import Study


def allows_blanks(block: Block, study: Study) -> bool:
    return block.has_deadline or not any(question.required for question in block.asks(study))


class Completion:
    def __init__(self, study: Study, survey_columns: Collection[str], is_long: bool) -> None:
        self._study, self._survey_columns, self._is_long = study, survey_columns, is_long
        self._fewest: dict[int, int] = {}
        self._telling = cache(self._blocks_that_tell)

    def _blocks_that_tell(self, cell: int) -> list[tuple[int, Block]]:
        numbered = enumerate(self._study.cells[cell].blocks)
        return [(index, block) for index, block in numbered if block.ends_as or block.asks(self._study)]

    def status(self, record: NewParticipant, done: Counter[int], has_status: bool) -> ParticipantStatus:
        """Of someone whom the file does not call unfinished. `done` counts their whole trials by `id` of the block."""
        study, blocks = self._study, self._study.cells[record.cell].blocks
        has_trials = bool(study.trials_in(record.cell))
        for index, block in self._telling(record.cell):
            if block.show_if and not self._is_begun(block, record, done):
                # A file's own status settles which way they went, and it may lack the answers that decided that.
                if has_status or not self._was_shown(record, index):
                    continue
                if block.ends_as and not any(self._is_begun(later, record, done) for later in blocks[index:]):
                    return block.ends_as
            if done[id(block)] < self._fewest_in(block, has_status):
                return "active"
            if not has_trials and block.survey_questions and self._lacks_an_answer(block, record):
                return "active"
        return "finished"

    def _is_begun(self, block: Block, record: NewParticipant, done: Counter[int]) -> bool:
        return id(block) in done or any(question.name in record.survey for question in block.survey_questions)

    def _fewest_in(self, block: Block, has_status: bool) -> int:
        """Only a row of a long file tells a trial whose time ran out from one that never came."""
        if id(block) not in self._fewest:
            is_needed = any(question.required for question in block.asks(self._study))
            self._fewest[id(block)] = block.fewest_trials(self._study) * is_needed
        fewest = self._fewest[id(block)]
        if block.has_deadline and (has_status or not self._is_long):
            return 0 if has_status else min(fewest, 1)
        return fewest

    def _was_shown(self, record: NewParticipant, index: int) -> bool:
        study, blocks = self._study, self._study.cells[record.cell].blocks
        earlier, trials = set(map(id, blocks[:index])), study.trials_in(record.cell)
        asked = {question.name for block in blocks[:index] for question in block.survey_questions}
        survey = {name: value for name, value in record.survey.items() if name in asked}
        answered = [one for one in record.trials if id(trials[one.trial][0]) in earlier]
        tests = blocks[index].show_if
        return len(scored(study, record.cell, survey, answered, False).holding(tests, study.scores)) == len(tests)

    def _lacks_an_answer(self, block: Block, record: NewParticipant) -> bool:
        """A question that the file leaves out altogether is nobody's gap."""
        return any(
            question.required
            and any(column in self._survey_columns for column in question.columns)
            and question.unanswered(record.survey.get(question.name)) is not None
            for question in block.survey_questions
        )
