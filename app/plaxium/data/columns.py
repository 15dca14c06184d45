"""The CSV formats: their rows, and each column's name, meaning and value."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from operator import attrgetter
from typing import IO, Any, NamedTuple

from plaxium.data.records import HIDDEN, Answer, AnswerReader, Blinding, Person, probe_name
from plaxium.runs.flags import FLAGS
from plaxium.runs.run import Run
from plaxium.spreadsheet import as_cell, write_header, write_rows
from plaxium.study.responses import Question
from plaxium.study.schema import Cell, Probe, Study
from plaxium.study.tasks import Scale
from plaxium.text import iso_time


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str
    value: Callable[[Any], Any]
    identifying: bool = False  # could link a row to a person, so it stays out of the bundle


class Rating(NamedTuple):
    stored: Answer
    probe: Probe
    trial: int | None


def _plain(name: str, meaning: str, path: str = "", identifying: bool = False) -> Column:
    return Column(name, meaning, attrgetter(path or name), identifying)


def _time(name: str, meaning: str, path: str = "") -> Column:
    seconds_of = attrgetter(path or name)
    return Column(name, f"{meaning}, in UTC.", lambda row: iso_time(seconds_of(row)), identifying=True)


_RT_MS = _plain("rt_ms", "Milliseconds from showing the screen to the answer, timed by the browser.", "stored.rt_ms")
STANDING = (
    _plain("usable", "1 for someone who finished and is not excluded, otherwise 0. The results count only these."),
    _plain("status", "finished, active (under way, or left part-way), failed_quiz or withdrawn."),
    _plain("excluded", "The reason for an exclusion. Empty if there is none."),
    _plain("flags", " ".join(["Separated by spaces.", *(f"{flag}: {about}." for flag, about in FLAGS.items())])),
)
SESSION = (
    _plain("quiz_attempts", "Times that they answered a quiz, including the pass."),
    _time("started_at", "When they consented"),
    _time("finished_at", "When they reached the end"),
    _plain("duration_s", "Seconds from consent to the end."),
    _plain("display_scale", "The smallest scale at which their screen showed a picture to rate. 1 is full size."),
    _plain("completion_code", "The code that Plaxium made for them at the end.", identifying=True),
)
RECRUITER_ID = _plain("recruiter_id", "Their ID at the recruiter.", identifying=True)
ENTRY = (
    _plain("turn", "The screen's place in their visit, from 0. Questions on one screen share it.", "stored.turn"),
    _plain("kind", "consent, page, survey, quiz, quiz_failed, sample, reveal or rating.", "stored.kind"),
    _plain("screen", "The screen's title, numbered where the study repeats it."),
    _plain("question", "The name of a survey question or of a probe, or the text of a quiz question."),
    _plain("answer", "What they typed, chose or rated."),
    _plain("correct", "1 if a quiz question was answered rightly, otherwise 0."),
    _plain("item", "The item that was drawn or rated."),
    _plain("item_status", "Whether a drawn item had the property: positive, negative or unknown."),
    _plain("box", "The box that they opened."),
    _RT_MS,
    _plain("server_ms", "Milliseconds since their answer before, timed by the server.", "stored.server_ms"),
    _plain("display_scale", "The scale at which this screen showed the pictures.", "stored.display_scale"),
    _plain("screen_flags", "The flags that this screen raised.", "stored.flags"),
    _time("answered_at", "When the answer was stored", "stored.answered_at"),
    _plain("blank_ms", "Milliseconds of blank before a screen with blank_s, timed by the browser.", "stored.blank_ms"),
)


def who_columns(run: Run) -> list[Column]:
    """`run` is first because a reader that does not know the byte-order mark garbles the first heading."""
    sources = "real, pilot, imported or simulated. A simulated participant is not a person."
    return [
        Column("run", "The name of the run.", lambda _: run.name),
        Column("study", "The name of the study.", lambda _: run.study.name),
        _plain("participant", "A label that is the same in every file of the run.", "label"),
        Column("source", sources, lambda person: person.source(run)),
    ]


def factor_columns(study: Study) -> list[Column]:
    def column(factor: str, levels: Iterable[str]) -> Column:
        meaning = f"Factor, between participants: {', '.join(levels)}."
        return Column(factor, meaning, lambda person: study.cells[person.cell].levels[factor])

    return [column(factor, levels) for factor, levels in study.factors.items()]


def rating_columns(study: Study) -> list[Column]:
    def within(factor: str, levels: Iterable[str]) -> Column:
        meaning = f"Factor, within participants: {', '.join(levels)}."
        return Column(factor, meaning, lambda rating: dict(rating.probe.within).get(factor))

    rated = dict.fromkeys(probe.item for probe in study.probes)
    items = "; ".join(f"{item} ({study.items[item].label or study.items[item].alt})" for item in rated)
    scales = " ".join(f"In {name}: {_scale(task.scale)}." for name, task in study.tasks.items())
    return [
        _plain("task", f"The task: {', '.join(study.tasks)}.", "probe.task"),
        *(within(factor, levels) for factor, levels in study.within_factors.items()),
        _plain("item", f"What was rated: {items}.", "probe.item"),
        Column("position", "The item's position in the model.", lambda r: int(study.items[r.probe.item].position)),
        _plain("rating", f"As displayed. {scales}", "stored.rating"),
        _RT_MS,
        _plain("trial", "The order in which they gave their ratings, from 1. Empty where it is not known."),
    ]


def probe_columns(study: Study) -> list[Column]:
    def column(probe: Probe, number: int) -> Column:
        under = "".join(f", at {factor} {level}" for factor, level in probe.within)
        meaning = f"The rating of {probe.item}{under}: {_scale(study.tasks[probe.task].scale)}."
        return Column(probe_name(probe), meaning, lambda person: person.ratings.get(number))

    return [column(probe, number) for probe, number in study.probes.items()]


def survey_columns(study: Study) -> list[Column]:
    def as_asked(question: Question, cells: list[Cell]) -> str:
        where = f"In {'; '.join(cell.label for cell in cells)}: " * (len(cells) < len(study.cells))
        return where + question.text + (f" ({'; '.join(o)})" if (o := getattr(question, "options", ())) else "")

    def column(name: str, versions: list[tuple[Question, list[Cell]]]) -> Column:
        is_free_text = all(question.is_typed for question, _ in versions)
        meaning = f"Survey: {' | '.join(starmap(as_asked, versions))}"
        return Column(name, meaning, lambda person: person.survey.get(name), is_free_text)

    return list(starmap(column, study.question_versions.items()))


def _scale(scale: Scale) -> str:
    low, high = (f"{end} ({word})" if word else end for end, word in ((scale.min, scale.low), (scale.max, scale.high)))
    return f"from {low} to {high}"


@dataclass(frozen=True)
class Sheet:
    """One row for each of a person's `parts`. Each begins with the columns about the person."""

    about_person: Sequence[Column]
    kinds: tuple[str, ...]  # the kinds of answer that it needs; empty for all
    about_part: Sequence[Column] = ()
    parts: Callable[[Person], Iterable[Any]] = lambda person: [person]

    @property
    def columns(self) -> list[Column]:
        return [*self.about_person, *self.about_part]

    def de_identified(self, shown: Mapping[str, Callable[[Person], Any]]) -> "Sheet":
        """Without identifying columns. Those about a person that are in `shown` stay, and get their values from it."""
        about_person = [
            replace(column, value=shown[column.name]) if column.name in shown else column
            for column in self.about_person
            if column.name in shown or not column.identifying
        ]
        about_part = [column for column in self.about_part if not column.identifying]
        return replace(self, about_person=about_person, about_part=about_part)

    def begin(self, file: IO[bytes]) -> None:
        write_header(file, (column.name for column in self.columns))

    def add(self, file: IO[bytes], person: Person) -> None:
        start = [as_cell(column.value(person)) for column in self.about_person]
        values = [column.value for column in self.about_part]
        write_rows(file, (start + [as_cell(value(part)) for value in values] for part in self.parts(person)))


def sheets_of(run: Run, recruiter_ids: bool = False) -> dict[str, Sheet]:
    study = run.study
    who = [*who_columns(run), *[RECRUITER_ID] * recruiter_ids]
    factors, survey = factor_columns(study), survey_columns(study)
    if (blinding := Blinding(run)).hides_cells:
        # Which questions somebody was asked can show their cell too.
        factors = [_hidden(column) for column in factors]
        survey = [_hidden(column) if column.name in blinding.questions else column for column in survey]
    placed = [*who, *factors, *STANDING]
    return {
        "long": Sheet(placed, ("rating",), rating_columns(study), partial(_ratings, list(study.probes))),
        "wide": Sheet([*placed, *probe_columns(study), *survey], ("rating", "survey")),
        "participants": Sheet([*placed, *SESSION, *survey], ("rating", "survey", "quiz")),
        "answers": Sheet([*who, *STANDING[:1]], (), ENTRY, AnswerReader(study).entries),
    }


def _hidden(column: Column) -> Column:
    return replace(column, value=lambda _: HIDDEN)


def _ratings(probes: list[Probe], person: Person) -> Iterator[Rating]:
    for trial, stored in enumerate(person.answers_of("rating"), 1):
        yield Rating(stored, probes[stored.probe or 0], None if stored.block is None else trial)
