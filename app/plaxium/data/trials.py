"""How trials are laid out in an export: as the rows of a long file, and as the columns of a wide one."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from statistics import fmean
from typing import Any, NamedTuple

from plaxium.runs.outcome import Answered
from plaxium.spreadsheet import as_text, plain_name
from plaxium.study.blocks import Block
from plaxium.study.blocks.asking import screens_of
from plaxium.study.checks import RESERVED_COLUMNS
from plaxium.study.flow_checks import forms_of
from plaxium.study.quoting import quoted_name
from plaxium.study.responses import Question
from plaxium.study.schema import Study
from plaxium.study.scoring import BONUS
from plaxium.study.tables import Trial, TrialKey

Cells = dict[str, Any]  # by heading
RT_MS = "Milliseconds from showing the screen to the answer, timed by the browser."


class Heading(NamedTuple):
    name: str
    meaning: str
    is_typed: bool = False  # it holds nothing but free text


def answer_columns(question: Question) -> dict[str, str]:
    """The headings of its value and of its correctness, and what each means."""
    right = {question.accuracy_name: "1 for a right answer, and 0 for a wrong or a blank one"}
    return question.columns | right if question.right else question.columns


def answer_cells(question: Question, value: Any) -> Cells:
    """Under its `answer_columns`."""
    cells = {} if value is None else question.cells(value)
    return cells | {question.accuracy_name: int(question.is_correct(value))} if question.right else cells


def typed_questions(study: Study) -> set[str]:
    """The names of those whose answers can be free text."""
    typed = set[str]()
    for question in (question for block in study.distinct_blocks for question in block.asks(study)):
        if can_hold_text(question, typed):
            typed.add(question.name)
    return typed


def can_hold_text(question: Question, typed: Collection[str]) -> bool:
    """It takes free text, or its options can quote that of these questions."""
    quoted = (name for key, names in question.quotes.items() if key not in ("text", "right") for name in names)
    return question.is_typed or any(quoted_name(name) in map(quoted_name, typed) for name in quoted)


def person_headings(study: Study) -> list[str]:
    """Those that the study itself gives to what is known of a person."""
    asked = (question for versions in study.question_versions.values() for question, _ in versions)
    survey = (name for question in asked for name in answer_columns(question) | question.detail_columns)
    return [*study.factors, *study.cells[0].orders, *survey, *study.scores, *[BONUS] * bool(study.bonus)]


def trial_heading(key: TrialKey, column: str = "rating", with_task: bool = False) -> str:
    """Such as R1, R1_sample_size_2 or R1_confidence. It begins with a letter, and is none of Plaxium's own."""
    levels = (part for pair in key.within for part in pair)
    name = "_".join([*[key.task] * with_task, key.item, *levels, *[column] * (column != "rating")])
    is_fit = re.match(r"[^\W\d_]", name) and name.lower() not in RESERVED_COLUMNS
    return name if is_fit else f"{'rating' if column == 'rating' else 'item'}_{name}"


def whole_trials(screens: Iterable[Answered]) -> Iterator[list[Answered]]:
    """Joins the screens of each trial. A question that comes again begins a repeat."""
    trial: list[Answered] = []
    for screen in screens:
        if trial and any(one.trial != screen.trial or one.responses.keys() & screen.responses for one in trial):
            yield trial
            trial = []
        trial.append(screen)
    if trial:
        yield trial


class _Shown(NamedTuple):
    """A trial as one cell has it."""

    is_repeated: bool
    cells: Cells  # all that is known of it before it is answered
    questions: dict[str, Question]
    timings: dict[str, str]  # for each question, the heading of its screen's time


class TrialLayout:
    def __init__(self, study: Study, withholds_text: bool = False) -> None:
        self.study, self._withholds_text = study, withholds_text
        self.blocks = [block for block in study.distinct_blocks if block.trials(study)]
        self.typed = typed_questions(study)
        self._has_passes = any(block.repeats_trials for block in self.blocks)
        # Bounded, since 64 cells can each have a table of 10,000 rows.
        self._shown = lru_cache(maxsize=20_000)(self._show)

    @property
    def kinds(self) -> tuple[str, ...]:
        """Of the stored answers that are trials."""
        return tuple({block.step_kind for block in self.blocks})

    def _disclosed(self, question: Question, cells: Cells) -> Cells:
        """Leaving out columns is not enough, since one task can type where another rates under the same name."""
        if self._withholds_text and can_hold_text(question, self.typed):
            return {name: cell for name, cell in cells.items() if name == question.accuracy_name}
        return cells

    def _is_text(self, question: Question, column: str) -> bool:
        return column != question.accuracy_name and can_hold_text(question, self.typed)

    # Long.

    @cached_property
    def long_headings(self) -> list[Heading]:
        tables: dict[str, Heading] = {}
        for (table, column), name in self.table_headings.items():
            meaning = f"The cell under “{self.study.tables[table].columns[column]}” in the trial's row of its table."
            tables.setdefault(name, Heading(name, meaning))
        return [*self._design_headings, *tables.values(), *self._response_headings]

    def long_rows(
        self, cell: int, screens: Iterable[Answered], in_order: bool = True, order_unknown: bool = False
    ) -> Iterator[Cells]:
        passes = Counter[int]()
        for number, trial in enumerate(whole_trials(screens), 1):
            _, known, questions, timings = self._shown(cell, trial[0].trial, order_unknown)
            row = known | {"trial": number if in_order else None}
            if self._has_passes:
                passes[trial[0].trial] += 1
                row["pass"] = passes[trial[0].trial]
            for _, responses, rt_ms, details in trial:
                row[timings.get(next(iter(responses), ""), "rt_ms")] = rt_ms
                for name, value in responses.items():
                    row |= self._disclosed(questions[name], answer_cells(questions[name], value))
                if details:
                    row |= details
            yield row

    @cached_property
    def table_headings(self) -> dict[tuple[str, str], str]:
        """By table and column. A column that only repeats `item` or a factor has none."""
        own = [heading.name for heading in (*self._design_headings, *self._response_headings)]
        first = ("run", "study", "participant", "source", "recruiter_id", "usable", "status", "excluded", "flags")
        taken = set(map(plain_name, [*first, *own, *person_headings(self.study)]))
        names: dict[str, str] = {}  # Tables share a column, however each spells its heading.
        wanted = {
            (name, column): heading
            for block in self.blocks
            if (name := block.table_name)
            for column, heading in self.study.tables[name].columns.items()
            if column not in taken or not self._only_repeats(block, column)
        }
        written = {column for _, column in wanted}
        for (_, column), heading in wanted.items():
            while plain_name(heading) in taken or (plain_name(heading) != column and plain_name(heading) in written):
                heading = f"table_{heading}"
            taken.add(plain_name(names.setdefault(column, heading)))
        return {(table, column): names[column] for table, column in wanted}

    def _only_repeats(self, block: Block, column: str) -> bool:
        if column == "item" or column in map(plain_name, [*self.study.factors, *block.round]):
            return True
        factor = next((name for name in self.study.within_factors if plain_name(name) == column), None)
        return factor is not None and all(
            quoted_name(trial.row[column]) in ("", quoted_name(dict(trial.within).get(factor, "")))
            for trial in block.trials(self.study)
        )

    @cached_property
    def _design_headings(self) -> list[Heading]:
        study, within = self.study, self.study.within_factors
        tasks = dict.fromkeys(key.task for key in study.trial_numbers)
        rated = dict.fromkeys(item for block in self.blocks for item in block.rated_items)
        items = "; ".join(f"{item} ({study.items[item].label or study.items[item].alt})" for item in rated)
        meanings = [f"What was rated: {items}."] * bool(rated)
        if not all(block.rated_items for block in self.blocks):
            meanings.append("A trial from a table goes by its `item` cell, or else by the number of its row.")
        of_rounds = {name: study.counterbalance[name] for b in self.blocks for name in b.round if name not in within}
        return [
            Heading("task", f"The task: {', '.join(tasks)}."),
            *(Heading(name, f"Factor, within participants: {', '.join(own)}.") for name, own in within.items()),
            Heading("item", " ".join(meanings)),
            *(
                Heading(name, f"Counterbalanced, and in this round one of: {', '.join(levels)}. Empty if not known.")
                for name, levels in of_rounds.items()
            ),
        ]

    @cached_property
    def _response_headings(self) -> list[Heading]:
        trials = [trial for block in self.blocks for trial in block.trials(self.study)]
        later = {
            name: None
            for block in self.blocks
            for name in timing_headings(block, self.study).values()
            if name != "rt_ms"
        }
        filler = Heading("filler", "1 for a trial that is left out of means and tests, otherwise 0.")
        timed_out = Heading("timed_out", "1 if the deadline ended a screen of the trial, otherwise 0.")
        return [
            *[filler] * any(trial.is_filler for trial in trials),
            *[Heading("position", "The item's position in the model.")] * any(map(self._has_position, trials)),
            *self._question_headings(),
            *[timed_out] * any(block.has_deadline for block in self.blocks),
            Heading("rt_ms", RT_MS + " It is that of the trial's first screen." * bool(later)),
            *(Heading(name, f"As rt_ms, for the screen that asks {name.removesuffix('_rt_ms')}.") for name in later),
            Heading("trial", "The order in which they did their trials, from 1. Empty where it is not known."),
            *[Heading("pass", "1 the first time that they had this trial, 2 the second, and so on.")]
            * self._has_passes,
        ]

    def _has_position(self, trial: Trial) -> bool:
        return trial.position is not None and trial.task in self.study.modelled_tasks

    def _question_headings(self) -> Iterator[Heading]:
        meanings, closed = defaultdict[str, dict[str, None]](dict), set[str]()
        for block in self.blocks:
            task = block.trials(self.study)[0].task
            for written in block.asks(self.study):
                forms = forms_of(written, block, self.study)
                columns = {name: about for form in forms for name, about in answer_columns(form).items()}
                for name, about in columns.items():
                    meanings[name][f"In {task}: {_described(written, name, about)}."] = None
                for name, about in {n: about for form in forms for n, about in form.detail_columns.items()}.items():
                    meanings[name][about] = None
                    closed.add(name)
                closed |= {name for name in columns if not self._is_text(written, name)}
        return (Heading(name, " ".join(about), name not in closed) for name, about in meanings.items())

    def _show(self, cell: int, number: int, order_unknown: bool) -> _Shown:
        block, trial = self.study.trials_in(cell)[number]
        if order_unknown:  # Only what every order agrees on is known.
            levels = self.study.cells[cell].levels
            alike = (at for at, other in enumerate(self.study.cells) if other.levels == levels)
            others = [self._shown(at, number, False).cells for at in alike if number in self.study.trials_in(at)]
            shown = self._shown(cell, number, False)
            agreed = {name: own for name, own in shown.cells.items() if all(o.get(name) == own for o in others)}
            return shown._replace(cells=agreed)
        named = ((self.table_headings.get((str(block.table_name), at)), text) for at, text in trial.row.items())
        cells: Cells = {name: text for name, text in named if name}
        cells |= block.round | dict(trial.within) | {"task": trial.task, "item": trial.item}
        known = {heading.name for heading in self._response_headings}
        if trial.position is not None and self._has_position(trial):
            cells["position"] = int(trial.position)
        if "filler" in known:
            cells["filler"] = int(trial.is_filler)
        if "timed_out" in known:
            cells["timed_out"] = 0
        questions = {question.name: question.form_for(trial.row) for question in block.asks(self.study)}
        return _Shown(block.repeats_trials, cells, questions, timing_headings(block, self.study))

    def questions_of(self, cell: int, trial: int) -> Mapping[str, Question]:
        """By name, as the trial's row shapes them."""
        return self._shown(cell, trial, False).questions

    # Wide.

    @cached_property
    def wide_headings(self) -> dict[tuple[int, str], Heading]:
        """By the trial's number and the question's column."""
        keys, found = list(self.study.trial_numbers), dict[tuple[int, str], Heading]()
        for block in self.blocks:
            for trial in block.trials(self.study):
                for column, heading in self._wide_columns(block, trial):
                    found.setdefault((self.study.trial_numbers[trial.key], column), heading)
        names = _distinct_headings([(keys[number], column) for number, column in found], person_headings(self.study))
        return {place: heading._replace(name=name) for (place, heading), name in zip(found.items(), names, strict=True)}

    def _wide_columns(self, block: Block, trial: Trial) -> Iterator[tuple[str, Heading]]:
        under = "".join(f", at {factor} {level}" for factor, level in trial.within)
        for form in (question.form_for(trial.row) for question in block.asks(self.study)):
            for column, about in answer_columns(form).items():
                meaning = f"The {column} of {trial.item}{under}: {_described(form, column, about)}."
                if block.repeats_trials and (scale := form.measures.get(column)):
                    meaning += f" It is the mean of the repeats, {scale.in_words()}."
                elif block.repeats_trials:
                    meaning += " The repeats are separated by semicolons."
                yield column, Heading("", meaning, self._is_text(form, column))

    def wide_row(self, cell: int, screens: Iterable[Answered]) -> Cells:
        given, row, headings = dict[tuple[int, str], list[Any]](), Cells(), self.wide_headings
        for number, responses, _, _ in screens:
            for name, value in responses.items():
                given.setdefault((number, name), []).append(value)
        for (number, name), values in given.items():
            repeats, _, questions, _ = self._shown(cell, number, False)
            question = questions[name]
            cells = _pooled(question, values) if repeats or len(values) > 1 else answer_cells(question, values[0])
            for column, value in self._disclosed(question, cells).items():
                row[headings[number, column].name] = value
        return row


def _pooled(question: Question, values: Sequence[Any]) -> Cells:
    """The mean that analysis takes, where there is one."""
    given = defaultdict[str, list[Any]](list)
    for value in values:
        numbers = question.measured(value)
        for column, cell in answer_cells(question, value).items():
            if cell is not None:
                given[column].append(numbers.get(column, cell))
    return {
        column: "; ".join(map(as_text, own)) if any(isinstance(one, str) for one in own) else _mean(own)
        for column, own in given.items()
    }


def _mean(numbers: Sequence[float]) -> float:
    mean = round(fmean(numbers), 12)
    return int(mean) if mean.is_integer() else mean


def _distinct_headings(places: Sequence[tuple[TrialKey, str]], others: Collection[str]) -> Iterator[str]:
    """Those that would collide are told apart by their task, and failing that by a number."""
    short = [trial_heading(key, column) for key, column in places]
    uses = Counter(map(plain_name, [*short, *set(others)]))
    for name, (key, column) in zip(short, places, strict=True):
        if uses[plain_name(name)] > 1:
            name = stem = trial_heading(key, column, with_task=True)
            while uses[plain_name(name)]:
                uses[plain_name(stem)] += 1
                name = f"{stem}_{uses[plain_name(stem)]}"
            uses[plain_name(name)] = 1
        yield name


def _described(question: Question, column: str, otherwise: str) -> str:
    about = answer_columns(question).get(column, otherwise).rstrip(".")
    return f"“{question.text}”, {about}" if question.text else about


def timing_headings(block: Block, study: Study) -> dict[str, str]:
    """For each question, that of its screen's time."""
    asked = block.asks(study)
    return {q.name: f"{asked[s.start].name}_rt_ms" if s.start else "rt_ms" for s in screens_of(asked) for q in asked[s]}
