"""For an ethics board: every screen of every cell, and what is stored, as one file that needs no server or script."""

import re
from base64 import b64encode
from io import BytesIO
from pathlib import PurePath
from typing import NamedTuple

from jinja2 import FileSystemLoader
from markupsafe import Markup

from plaxium import folders
from plaxium.data.progress import counted
from plaxium.errors import Refused
from plaxium.runs.flags import FLAGS
from plaxium.study.loading import LoadedStudy
from plaxium.study.pictures import MEDIA_TYPES
from plaxium.study.schema import Study
from plaxium.text import spell_out
from plaxium.web.assets import static_files
from plaxium.web.participant.rendering import TEMPLATES, Screen, Screens
from plaxium.web.storyboard import Slide, cell_slides, shared_slides
from plaxium_model import Progress

NOT_STORED = (
    "Plaxium stores no participant's IP address, browser details or location, sets no cookie for them, and loads "
    "nothing from other sites. It asks for nothing personal beyond the survey questions above. A proxy or a host in "
    "front of the server may keep logs of its own. Of those who decline consent, only their number is kept.",
    "Where the link has no ID, agreeing to take part leaves one random key for the run in the browser's own storage, "
    "so that someone who opens the link again can continue and is not counted twice. It holds no answers. It stays "
    "until a new participant agrees in that browser, or the browser's data are cleared.",
    "Someone who withdraws has all of their answers, ratings and flags deleted. Their label, cell, order of screens, "
    "times of starting and ending, completion code, recruiter ID and payment record stay, so that they can be paid "
    "and cannot start again. A researcher can erase those too, leaving only a log entry, the amount of any "
    "payment and, for a bonus, a one-way digest of the ID.",
)

MAX_SCREENS = 5000
MAX_SCREENS_BYTES = 40_000_000
TOO_MUCH = (
    f"One file can hold at most {MAX_SCREENS:,} screens, and {MAX_SCREENS_BYTES // 1_000_000} MB of them. "
    "Print a copy of the study that has fewer levels or smaller samples."
)

PREVIEW_TEMPLATES = TEMPLATES.overlay(loader=FileSystemLoader(folders.TEMPLATES / "preview"))
# A picture may be shown thousands of times. Each use is this empty image, and one style rule holds the content.
_EMPTY = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="


class StoredField(NamedTuple):
    what: str
    columns: str  # TABLE.COLUMN, separated by spaces


_ALWAYS = {
    "A random label, and the run that they took part in": "participants.label participants.run_id",
    "A random key in the address of their pages, which lets them resume or withdraw": "participants.token",
    "Their cell, and their random order of draws, pictures, options and ratings": (
        "participants.cell plans.seed plans.plan"
    ),
    "How far they have come, and whether they finished, ran out of quiz attempts or withdrew": (
        "participants.status participants.cursor participants.turn"
    ),
    "When they consented, last answered and finished": (
        "participants.started_at participants.seen_at participants.finished_at"
    ),
    "Each screen that they answered, in order": "answers.turn answers.kind answers.block answers.draw",
    "Each rating": "answers.probe answers.rating participants.ratings",
    "Each thing drawn and box opened, and each quiz answer, score and failure": (
        "answers.value participants.quiz_failures"
    ),
    "The time of each answer, and how long it took by the browser's clock and the server's": (
        "answers.answered_at answers.rt_ms answers.blank_ms answers.server_ms"
    ),
    "The scale at which their screen showed the pictures, which reveals a narrow screen": "answers.display_scale",
    f"Flags on the quality of their data: {'; '.join(FLAGS.values()).lower()}": "answers.flags participants.flags",
    "The reason for an exclusion, if a researcher or a rule gives one": "participants.excluded",
    "Whether they are a simulated participant": "participants.simulated",
    "A random completion code": "participants.completion_code",
    "The ID in their link, if any, and the recruiter's references for the task. Exports leave these out by default": (
        "identities.recruiter_id identities.folded_id identities.details identities.run_id"
    ),
    "Any payment, bonus or course credit that Plaxium asked a recruiter for, and its outcome": (
        "payments.kind payments.key payments.amount_cents payments.status payments.attempts payments.details "
        "payments.updated_at payments.run_id"
    ),
    "A log entry under their label, with its time and reason, for a withdrawal or a researcher's action on them": (
        "audit_log.at audit_log.action audit_log.run audit_log.participant audit_log.detail"
    ),
}
_ANSWERS = {"text": "free text", "paragraph": "free text", "number": "a number", "choice": "chosen from a list"}


def stored_fields(study: Study) -> list[StoredField]:
    survey = (
        f"Their answer to “{q.text}” ({q.name}; {_ANSWERS[q.answer]}; {'required' if q.required else 'optional'})"
        for versions in study.question_versions.values()
        for q, _ in versions
    )
    return [
        *(StoredField(what, "survey_answers.turn survey_answers.value") for what in dict.fromkeys(survey)),
        *map(StoredField._make, _ALWAYS.items()),
    ]


def printout(loaded: LoadedStudy, progress: Progress) -> BytesIO:
    study, numbers = loaded.study, {name: number for number, name in enumerate(loaded.pictures)}
    screens = Screens(study, lambda name: f"{_EMPTY}#{numbers[name]}")
    sections = {
        f"Cell {number}: {spell_out(cell.levels) or cell.label}": cell_slides(screens, cell)
        for number, cell in enumerate(study.cells, 1)
    } | {"Other screens, in every cell": shared_slides(screens)}
    pictures = "".join(
        f'img[src$="#{numbers[name]}"] {{ content: {_embedded(name, content)}; }}\n'
        for name, content in loaded.pictures.items()
    )
    page = PREVIEW_TEMPLATES.get_template("printout.html").render(
        study=study,
        sections=_drawn(sections, progress),
        stored=stored_fields(study),
        not_stored=NOT_STORED,
        styles=Markup(_stylesheet("participant.css") + _stylesheet("printout.css") + pictures),
    )
    return BytesIO(page.encode())


def _drawn(sections: dict[str, list[Slide]], progress: Progress) -> dict[str, list[tuple[Slide, Screen]]]:
    drawn: dict[str, list[tuple[Slide, Screen]]] = {heading: [] for heading in sections}
    size = 0
    slides = [(heading, slide) for heading, section in sections.items() for slide in section]
    if len(slides) > MAX_SCREENS:
        raise Refused(TOO_MUCH)
    for heading, slide in counted(slides, len(slides), progress):
        screen = slide.draw()
        drawn[heading].append((slide, screen))
        if (size := size + len(screen.body)) > MAX_SCREENS_BYTES:
            raise Refused(TOO_MUCH)
    return drawn


def _stylesheet(name: str) -> str:
    text = static_files()[name].content.decode()
    return re.sub(r"url\((pictures/.+?)\)", lambda url: _embedded(url[1], static_files()[url[1]].content), text)


def _embedded(name: str, content: bytes) -> str:
    return f"url(data:{MEDIA_TYPES[PurePath(name).suffix]};base64,{b64encode(content).decode()})"
