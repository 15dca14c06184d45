"""Every screen of every cell, and what is stored, as one file that needs no server and holds no script."""

import re
from base64 import b64encode
from pathlib import PurePath

from jinja2 import FileSystemLoader
from markupsafe import Markup

from plaxium import folders
from plaxium.errors import Refused
from plaxium.study.loading import LoadedStudy
from plaxium.study.pictures import MEDIA_TYPES
from plaxium.study.schema import spell_out
from plaxium.web.assets import static_files
from plaxium.web.participant.rendering import TEMPLATES, Screen, Screens
from plaxium.web.preview.stored_fields import NOT_STORED, stored_fields
from plaxium.web.preview.storyboard import Slide, cell_slides, shared_slides

MAX_SCREENS = 5000
MAX_SCREENS_BYTES = 40_000_000
TOO_MUCH = (
    f"One file can hold at most {MAX_SCREENS:,} screens, and {MAX_SCREENS_BYTES // 1_000_000} MB of them. "
    "Print a copy of the study that has fewer levels or smaller samples."
)

PREVIEW_TEMPLATES = TEMPLATES.overlay(loader=FileSystemLoader(folders.TEMPLATES / "preview"))
# A picture may be shown thousands of times. Each use is this empty image, and one style rule holds the content.
_EMPTY = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="


def printout(loaded: LoadedStudy) -> str:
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
    return PREVIEW_TEMPLATES.get_template("printout.html").render(
        study=study,
        sections=_drawn(sections),
        stored=stored_fields(study),
        not_stored=NOT_STORED,
        styles=Markup(_stylesheet("participant.css") + _stylesheet("printout.css") + pictures),
    )


def _drawn(sections: dict[str, list[Slide]]) -> dict[str, list[tuple[Slide, Screen]]]:
    drawn: dict[str, list[tuple[Slide, Screen]]] = {heading: [] for heading in sections}
    size = 0
    if sum(map(len, sections.values())) > MAX_SCREENS:
        raise Refused(TOO_MUCH)
    for heading, slides in sections.items():
        for slide in slides:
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
