"""Trials from a table: one row is one trial, whose cells fill in the screen and its questions."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from random import Random
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import BeforeValidator, Field

from plaxium.spreadsheet import is_number, plain_name
from plaxium.study.blocks.asking import AskingBlock, screens_of, with_defaults
from plaxium.study.blocks.base import Placing, Response, Stage, Surroundings, Template
from plaxium.study.document import Location
from plaxium.study.fields import Label, Line, Markdown, Name, Seconds, Spellings, as_list
from plaxium.study.plan import Moment, Planner, Step
from plaxium.study.problems import StudyError, first_problems, refuse, suggest
from plaxium.study.quoting import filled, quoted_in, quoted_name
from plaxium.study.responses import AnyQuestion, PostedForm, Question
from plaxium.study.tables import MAX_ROWS, Evidence, Trial, TrialTable, is_written_out
from plaxium.study.tasks import Task
from plaxium.text import counted, spell_out
from plaxium_model import Frame

if TYPE_CHECKING:
    from plaxium.study.schema import Materials

MAX_TRIALS_A_PERSON = 2000
NO_TABLE = TrialTable(label="")
_YES, _NO = {"1", "yes", "y", "true", "x", "filler", "control"}, {"", "0", "no", "n", "false"}

T = TypeVar("T")
Size = Annotated[int, Field(ge=1, le=MAX_ROWS)]
Strata = dict[str, list[list[int]]]  # for each stratum, its groups of trials that are kept together


class TrialsBlock(AskingBlock):
    kind: Literal["trials"]
    questions: Annotated[
        tuple[AnyQuestion, ...],
        Field(min_length=1, max_length=20),
        BeforeValidator(partial(with_defaults, answer="scale", name="rating", required=True)),
    ]
    table: Annotated[str, Field(min_length=1)] | None = None
    task: Name | None = None
    rows: dict[Label, Annotated[tuple[Line, ...], BeforeValidator(as_list)]] = Field(default_factory=dict)
    factors: Spellings = ()
    within: dict[Name, Name] = Field(default_factory=dict)
    filler: bool | Label = False

    shuffle: bool = True
    keep_together: Label | None = None
    draw: Size | dict[Label, Size] | None = None
    draw_by: Spellings = ()
    repeat: Annotated[int, Field(ge=1, le=100)] = 1
    rotate: Name | None = None

    show_s: Seconds = 0
    deadline_s: Seconds = 0
    show_sample: bool = False
    feedback: bool = False
    right_text: Markdown | None = None
    wrong_text: Markdown | None = None
    criterion: Annotated[float, Field(gt=0, le=1)] | None = None
    criterion_over: Annotated[int, Field(ge=1, le=200)] | None = None

    probe: Line = ""
    positive: Line = ""
    negative: Line = ""
    frame: Line = ""

    # Settled for each cell.
    list_number: int = Field(0, repr=False)
    length: int = Field(0, repr=False)  # the most trials that one person gets

    step_kind = "trial"
    is_task = True
    can_quote = (*AskingBlock.can_quote, "pictures", "right_text", "wrong_text")

    # Which rows a cell has.

    @property
    def table_name(self) -> str | None:
        return self.table

    def table_in(self, materials: "Materials") -> TrialTable:
        return materials.tables[self.table] if self.table else NO_TABLE

    def placed(self, placing: Placing) -> Self:
        """A column that is named after a factor keeps each row to its own level. An empty cell means every level."""
        materials, location = placing.materials, placing.location
        table, block = self.table_in(materials), super().placed(placing)
        refuse(self._missing_columns(table, materials, location))
        levels = {name: level for name, level in placing.levels.items() if plain_name(name) in table.columns}
        levels.pop(self.rotate or "", None)  # whose rows are chosen by the Latin square first
        for name in [*levels, *filter(None, [self.rotate])]:
            refuse(_memoised(table, ("levels", name), partial(_unknown_levels, table, name, materials.levels_of(name))))
        stem = "" if not self.table or is_written_out(self.table) else self.table.rpartition("/")[2].rpartition(".")[0]
        settled = {
            "rows": {name: (level, "") for name, level in levels.items()} | self.rows,
            "task": self.task or self.name or re.sub(r"\W+", "_", stem)[:40] or "trials",
            "list_number": placing.list_numbers.get(self.rotate or "", 0),
        }
        block = block.changed(**settled)
        refuse(block._once(materials, "design", lambda: first_problems(block._design_problems(materials, location))))
        sizes = [
            sorted(map(len, groups), reverse=True)[: block._wanted(stratum)]
            for stratum, groups in block._strata(materials).items()
        ]
        return block.changed(length=self.repeat * sum(map(sum, sizes)))

    @property
    def within_levels(self) -> dict[str, str]:
        return self.within

    def asks(self, materials: "Materials") -> Sequence[Question]:
        return self.questions

    def trials(self, materials: "Materials") -> Sequence[Trial]:
        return self._once(materials, "trials", lambda: list(self._make_trials(materials)))

    @cached_property
    def _identity(self) -> str:
        return self.model_dump_json(exclude={"length", "table"})

    def _once(self, materials: "Materials", what: str, work: Callable[[], T]) -> T:
        if not self.table:
            return work()
        return _memoised(self.table_in(materials), (what, self._identity), work)

    def _records(self, table: TrialTable) -> list[tuple[str, int, dict[str, str]]]:
        """The item, line and cells of each row that passes `rows`. With no `item` column, rows go by their numbers."""
        wanted = {plain_name(column): set(map(plain_name, values)) for column, values in self.rows.items()}
        return [
            (record.get("item", str(number)), line, record)
            for number, (line, record) in enumerate(zip(table.lines, table.records, strict=True), 1)
            if all(quoted_name(record[column]) in values for column, values in wanted.items())
        ]

    def _make_trials(self, materials: "Materials") -> Iterator[Trial]:
        table, task = self.table_in(materials), materials.tasks.get(str(self.task))
        records, factors = self._records(table), {factor: plain_name(factor) for factor in self.factors}
        spellings = {column: _first_spellings(table, column) for column in factors.values()}
        if self.rotate:
            levels, column = materials.counterbalance[self.rotate], plain_name(self.rotate)
            factors[self.rotate], spellings[column] = column, {plain_name(level): level for level in levels}
            items = dict.fromkeys(item for item, _, record in records if record[column])
            shown = {item: levels[(at + self.list_number) % len(levels)] for at, item in enumerate(items)}
            shown = {item: level for item, level in shown.items() if self.round.get(self.rotate, level) == level}
            records = [r for r in records if quoted_name(r[2][column]) in ("", quoted_name(shown.get(r[0], "")))]
        for item, line, record in records:
            own = {name: spellings[at][quoted_name(record[at])] for name, at in factors.items() if record[at]}
            is_filler = self.filler is True or bool(self.filler and _is_yes(table, line, record, str(self.filler)))
            if not is_filler and (blank := [factors[name] for name in factors if name not in own]):
                fault = "the cell is empty. Give the trial a level, or mark it as a filler with `filler`"
                raise StudyError([f"{table.locate(line, blank[0])}: {fault}."])
            trial = Trial(str(self.task), tuple(sorted((self.within | own).items())), item, record, line, is_filler)
            yield self._modelled(trial, task, table) if task and task.has_model and not is_filler else trial

    def _modelled(self, trial: Trial, task: Task, table: TrialTable) -> Trial:
        def positions(written: str) -> tuple[float, ...]:
            text = filled(written, trial.row.get)
            names = [text] if task.position_of(text) else list(filter(None, map(str.strip, re.split(r"[,;\n]", text))))
            if unknown := next((name for name in names if not task.position_of(name)), None):
                fault = f"`{unknown:.60}` is not an item of the task {trial.task}, or a position up to {task.positions}"
                raise StudyError([f"{table.locate(trial.line)}: {fault}: {suggest(unknown, task.known_names)}"])
            return tuple(map(task.position_of, names))

        probe = positions(self.probe or trial.item)
        if len(probe) != 1 or not float(probe[0]).is_integer():
            raise StudyError([f"{table.locate(trial.line)}: the `probe` must be one item, at a whole position."])
        if not self.positive and not self.negative:
            return trial._replace(position=probe[0])
        if (frame := plain_name(filled(self.frame, trial.row.get))) not in get_args(Frame):
            fault = f"a trial with its own evidence needs a `frame`, and `{frame:.60}` is none"
            raise StudyError([f"{table.locate(trial.line)}: {fault}: {suggest(frame, get_args(Frame))}"])
        evidence = Evidence(frame, positions(self.positive), positions(self.negative))  # type: ignore[arg-type]
        return trial._replace(position=probe[0], evidence=evidence)

    # What cannot work.

    def _missing_columns(self, table: TrialTable, materials: "Materials", location: Location) -> Iterator[str]:
        named = {
            "rows": list(self.rows),
            "factors": self.factors,
            "draw_by": self.draw_by,
            **{key: [getattr(self, key)] for key in ("filler", "keep_together", "rotate")},
            **{key: quoted_in(getattr(self, key)) for key in ("probe", "positive", "negative", "frame", "pictures")},
        }
        for key, columns in named.items():
            for column in columns:
                if isinstance(column, str) and plain_name(column) not in table.columns:
                    fault = f"`{key}` names the column `{column:.60}`, which {table.label or 'a `table`'} must have"
                    yield f"{location.at(key)}: {fault}: {suggest(column, table.headings)}"
        if self.rotate and self.rotate not in materials.counterbalance:
            fault = f"list the levels of `{self.rotate}` under [counterbalance], so that the lists can be dealt out"
            yield f"{location.at('rotate')}: {fault}."
        elif self.rotate and "item" not in table.columns:
            yield f"{location.at('rotate')}: {table.label} needs an `item` column, to show which rows are one item."
        if isinstance(self.draw, dict) and len(self.draw_by) != 1:
            yield f"{location.at('draw')}: to draw a number for each kind of row, name one column under `draw_by`."
        if self.draw_by and not self.draw:
            yield f"{location.at('draw_by')}: say how many rows each person gets of each kind, as in draw = 10."

    def _design_problems(self, materials: "Materials", location: Location) -> Iterator[str]:
        table = self.table_in(materials)
        if not (records := self._records(table)):
            wanted = spell_out({column: values[0] if values else "" for column, values in self.rows.items()})
            yield f"{location.at('rows')}: {table.label} has no row with {wanted}. Add some, or use `when`."
            return
        if blank := next((line for item, line, _ in records if not item), None):
            yield f"{table.locate(blank, 'item')}: the cell is empty. Give each trial a name, or delete the column."
        elif self.rotate and (fault := self._latin_square_fault(table, records, materials.counterbalance[self.rotate])):
            yield fault
        else:
            yield from self._repeated_trials(table, self.trials(materials))
            yield from self._subset_problems(table, self._strata(materials), location.at("draw"))
            yield from self._question_problems(table, self.trials(materials), location)

    def _latin_square_fault(
        self, table: TrialTable, records: list[tuple[str, int, dict[str, str]]], levels: Sequence[str]
    ) -> str:
        column, versions, lines = plain_name(str(self.rotate)), defaultdict[str, list[str]](list), dict[str, int]()
        for item, line, record in records:
            if record[column]:
                versions[item].append(quoted_name(record[column]))
                lines.setdefault(item, line)
        for item, found in versions.items():
            if len(set(counts := [found.count(plain_name(level)) for level in levels])) > 1:
                fault = (
                    f"the item `{item:.60}` has too few rows whose {self.rotate} is {levels[counts.index(min(counts))]}"
                )
                return f"{table.locate(lines[item])}: {fault}. A Latin square needs every item at every level."
        if (extra := len(versions) % len(levels)) or not versions:
            fault = f"{counted(len(versions), 'item')} cannot be shared equally among {len(levels)} levels of {column}"
            return f"{table.label}: {fault}, as a Latin square needs. Add {len(levels) - extra}, or remove {extra}."
        return ""

    def _repeated_trials(self, table: TrialTable, trials: Sequence[Trial]) -> Iterator[str]:
        first: dict[object, int] = {}
        for trial in trials:
            if first.setdefault((trial.within, trial.item), trial.line) != trial.line:
                fault = f"`{trial.item:.60}` is also the item of row {first[trial.within, trial.item]}"
                fix = "Give it another name, or list the column that tells the two apart under `factors`"
                yield f"{table.locate(trial.line, 'item')}: {fault}. {fix}."

    def _subset_problems(self, table: TrialTable, strata: Strata, location: Location) -> Iterator[str]:
        if isinstance(self.draw, dict):
            for stratum in strata.keys() - map(plain_name, self.draw):
                yield f"{location}: `draw` does not say how many rows to take whose {self.draw_by[0]} is `{stratum}`."
            strata = {plain_name(stratum): [] for stratum in self.draw} | strata
        for stratum, groups in strata.items():
            if (wanted := self._wanted(stratum) or 0) > len(groups):
                which = f" with {', '.join(self.draw_by)} = {stratum}" * bool(self.draw_by)
                held = counted(len(groups), "group" if self.keep_together else "row")
                yield f"{location}: each person is to get {wanted}, but {table.label} has {held}{which}. Draw fewer."

    def _question_problems(self, table: TrialTable, trials: Sequence[Trial], location: Location) -> Iterator[str]:
        for index, question in enumerate(self.questions):
            forms = {id(form := question.form_for(trial.row)): (form, trial.line) for trial in reversed(trials)}
            for form, line in sorted(forms.values(), key=lambda found: found[1]):
                # One that still quotes something takes it from an earlier answer, which is not known yet.
                for key, fault in () if form.quotes.keys() - {"text"} else form.problems():
                    where = table.locate(line) if key in question.quotes else location.at("questions", index, key)
                    yield f"{where}: the question {question.name} {fault.rstrip('.')}."

    def problems(self, around: Surroundings) -> Iterator[str]:
        at, has_model = around.location.at, str(self.task) in around.outline.modelled_tasks
        yield from around.reminder_problems(self.show_sample)
        if self.length > MAX_TRIALS_A_PERSON:
            fault = f"each person would get {self.length:,} trials, and the most is {MAX_TRIALS_A_PERSON:,}"
            yield f"{at('draw')}: {fault}. Give each a part of the table, as in draw = 50."
        for key in ("feedback", "criterion"):
            if getattr(self, key) and not any(question.right for question in self.questions):
                yield f"{at(key)}: `{key}` needs a question with a `right` answer."
        for key in ("probe", "positive", "negative"):
            if getattr(self, key) and not has_model:
                yield f"{at(key)}: `{key}` is for a model. Name one of the study's [tasks] that has one under `task`."
        if self.criterion and self.repeat == 1 and not self.criterion_over:
            yield f"{at('criterion')}: say how often the trials can be gone through at most, as in repeat = 10."
        if self.criterion_over and (not self.criterion or self.criterion_over > self.length):
            yield f"{at('criterion_over')}: `criterion_over` needs a `criterion`, and at least that many trials."
        if 0 < self.deadline_s <= max(self.wait_s, 0.3):
            yield f"{at('deadline_s')}: the deadline must be later than `wait_s` and than 0.3 s, or nobody can answer."
        if self.pictures and not self.alt:
            yield f'{at("pictures")}: describe the picture for a screen reader, as in alt = "{{{{alt}}}}".'
        for name, count in Counter(question.name for question in self.questions).items():
            if count > 1:
                yield f"{at('questions')}: {count} questions are named `{name}`. Give each a `name` of its own."

    # Which trials one person gets, and in what order.

    def _strata(self, materials: "Materials") -> Strata:
        def work() -> Strata:
            groups, together = defaultdict[object, list[int]](list), plain_name(self.keep_together or "")
            trials, strata = self.trials(materials), defaultdict[str, list[list[int]]](list)
            for index, trial in enumerate(trials):
                groups[quoted_name(trial.row.get(together, "")) or index].append(index)
            for group in groups.values():
                strata[", ".join(quoted_name(trials[group[0]].row[quoted_name(by)]) for by in self.draw_by)] += [group]
            return dict(strata)

        return self._once(materials, "strata", work)

    def _wanted(self, stratum: str) -> int | None:
        if isinstance(self.draw, dict):
            return next((count for name, count in self.draw.items() if plain_name(name) == stratum), None)
        return self.draw

    @property
    def repeats_trials(self) -> bool:
        return self.repeat > 1

    @property
    def deals_hands(self) -> bool:
        return self.draw is not None

    def add_steps(self, planner: Planner) -> None:
        groups = sorted(
            groups[at]
            for stratum, groups in self._strata(planner.study).items()
            for at in _hand(len(groups), self._wanted(stratum), planner.hand, f"{self.task} {self.within} {stratum}")
        )
        dealt = [
            index
            for _ in range(self.repeat)
            for group in planner.ordered(groups, self.shuffle)
            for index in planner.ordered(group, self.shuffle)
        ]
        planner.deal(dealt)
        trials = self.trials(planner.study)
        for number, index in enumerate(dealt):
            self.add_trial_steps(planner, number)
            if self.feedback and any(question.form_for(trials[index].row).right for question in self.questions):
                planner.add_step("feedback", (number + 1) * len(self.screens) - 1)

    # A participant's way through it.

    @cached_property
    def screens(self) -> list[slice]:
        return screens_of(self.questions)

    @property
    def has_deadline(self) -> bool:
        return self.deadline_s > 0

    def trial_at(self, moment: Moment) -> Trial:
        return self.trials(moment.study)[moment.plan.trials[moment.step.block][self.trial_index(moment.step)][0]]

    def _opens_trial(self, step: Step) -> bool:
        return step.kind == "trial" and step.draw % len(self.screens) == 0

    def wait_before_answer_s(self, step: Step) -> float:
        return self.wait_s if self._opens_trial(step) else 0

    def blank_before_s(self, step: Step) -> float:
        return self.blank_s if self._opens_trial(step) else 0

    def template(self, moment: Moment, typed: PostedForm) -> Template:
        is_first = self._opens_trial(moment.step)
        values = {
            "cards": moment.sample_so_far() if self.show_sample else [],
            "shows_stimulus": is_first or not self.show_s,
            "show_s": self.show_s * is_first,
        }
        if moment.step.kind == "trial":
            return "trial", values | {"questions": moment.asked, "typed": typed, "deadline_s": self.deadline_s}
        is_right = (moment.note or {}).get("is_right", True)
        rights = [" / ".join(right) for question in self.questions if (right := question.filled(moment.quote).right)]
        own_text = self.right_text if is_right else self.wrong_text
        return "feedback", values | {"is_right": is_right, "own_text": own_text, "rights": rights}

    def noted(self, moment: Moment, response: Response) -> dict[str, Any] | None:
        """Whether this trial is right so far, and the same for those over which the criterion is judged."""
        note: dict[str, Any] = {"is_right": None, "recent": []} | (moment.note or {})
        if moment.step.kind != "trial" or not (self.feedback or self.criterion) or not response.value:
            return note if moment.note else None
        marks = [a.question.is_correct(response.value[a.question.name]) for a in moment.asked if a.question.right]
        if not self._opens_trial(moment.step) and note["is_right"] is not None:
            marks.append(note["is_right"])
        is_right, recent = all(marks) if marks else None, note["recent"]
        if self.criterion and (moment.step.draw + 1) % len(self.screens) == 0:
            if not self.criterion_over and self.trial_index(moment.step) % self._pass_length(moment) == 0:
                recent = [0, 0]
            if is_right is not None and self.criterion_over:
                recent = [*recent, int(is_right)][-self.criterion_over :]
            elif is_right is not None:  # how many of this pass were right, and how many could be
                recent = [recent[0] + is_right, recent[1] + 1]
        return {"is_right": is_right, "recent": recent}

    def _pass_length(self, moment: Moment) -> int:
        return len(moment.plan.trials[moment.step.block]) // self.repeat

    def next_cursor(self, moment: Moment, response: Response) -> int:
        step, following = moment.step, moment.plan.steps[moment.cursor + 1 : moment.cursor + 2]
        if not (self.criterion and moment.note and following and self._opens_trial(following[0])):
            return moment.cursor + 1
        if self.criterion_over:
            right, judged = sum(moment.note["recent"]), len(moment.note["recent"])
            is_due = judged == self.criterion_over
        else:
            right, judged = moment.note["recent"] or (0, 0)
            is_due = (self.trial_index(step) + 1) % self._pass_length(moment) == 0
        is_met = is_due and judged and right / judged >= self.criterion - 1e-9
        return moment.plan.first_step_after(step.block) if is_met else moment.cursor + 1

    @property
    def progress_weight(self) -> int:
        return self.length

    def progress_at(self, step: Step) -> int:
        return self.trial_index(step)

    def picture_names(self, materials: "Materials", dealt: Iterable[int] | None = None) -> Iterable[str]:
        trials = self.trials(materials) if self.pictures or any(q.picture_names for q in self.questions) else ()
        chosen = trials if dealt is None or not trials else map(trials.__getitem__, dealt)
        return [name for trial in chosen for name in self._pictures_of(trial)]

    def _pictures_of(self, trial: Trial) -> Iterable[str]:
        own = (filled(name, trial.row.get) for name in self.pictures)
        return [*filter(None, own), *(name for q in self.questions for name in q.form_for(trial.row).picture_names)]

    # In a researcher's words.

    def stages(self) -> Iterator[Stage]:
        yield Stage(", ".join(filter(None, [counted(self.length, "trial"), spell_out(self.within)])))

    def slide(self, moment: Moment) -> tuple[str, str]:
        return f"{moment.step.kind.capitalize()} {self.trial_index(moment.step) + 1}: {self.trial_at(moment).item}", ""


def _hand(size: int, wanted: int | None, hand: int, deck: str) -> list[int]:
    """Deals round a shuffled deck, so that the counts of any two cards never differ by more than one.

    The deck is shuffled again whenever all the counts are equal.
    """
    if wanted is None:
        return list(range(size))
    shuffles, hand = divmod(hand, size // math.gcd(size, wanted))
    cards = Random(f"{deck} {shuffles}").sample(range(size), size)
    return [cards[(hand * wanted + number) % size] for number in range(wanted)]


def _memoised(table: TrialTable, key: object, work: Callable[[], T]) -> T:
    if key not in table.memo:
        table.memo[key] = work()
    return table.memo[key]  # type: ignore[no-any-return]


def _first_spellings(table: TrialTable, column: str) -> Mapping[str, str]:
    """A level is spelt as in its first row, but 2.0 is 2."""
    spelt = {quoted_name(record[column]): record[column] for record in reversed(table.records)}
    return {plain: plain if is_number(plain) else text for plain, text in spelt.items()}


def _unknown_levels(table: TrialTable, factor: str, levels: Sequence[str]) -> list[str]:
    column, known = plain_name(factor), {"", *map(plain_name, levels)}
    lines = {record[column]: line for line, record in zip(table.lines[::-1], table.records[::-1], strict=True)}
    unknown = sorted((line, text) for text, line in lines.items() if plain_name(text) not in known)
    return [
        f"{table.locate(line, column)}: `{text:.60}` is not a level of {factor}: {suggest(text, levels)}"
        for line, text in unknown[:20]
    ]


def _is_yes(table: TrialTable, line: int, record: Mapping[str, str], heading: str) -> bool:
    if (cell := quoted_name(record[quoted_name(heading)])) not in _YES and cell not in _NO:
        fault = f"write yes or 1 for a filler, and no, 0 or nothing for any other trial, not `{cell:.60}`"
        raise StudyError([f"{table.locate(line, quoted_name(heading))}: {fault}."])
    return cell in _YES
