"""The studies that a page or a command can be given by name: drafts, and those that Plaxium ships."""

from functools import cache, lru_cache, partial

from plaxium import folders
from plaxium.drafts.storage import DraftFile, draft_texts, list_files, read_file
from plaxium.errors import Refused
from plaxium.store.database import Database
from plaxium.study.files import Files, in_folder, shipped_studies
from plaxium.study.loading import LoadedStudy, load_study, locate_study, resolve_study
from plaxium.study.problems import suggest
from plaxium.study.text import title_in


class NoSuchStudy(Refused):
    pass


def study_choices(db: Database) -> dict[str, str]:
    """Name to title, for a list to choose from. No study is loaded, so a draft may turn out to have errors."""
    drafts = {name: f"{title} (draft)" for name, title in draft_titles(db).items()}
    return drafts | {name: title for name, title in shipped_titles().items() if name not in drafts}


def draft_titles(db: Database) -> dict[str, str]:
    return {name: title_in(text) for name, text in draft_texts(db).items()}


@cache
def shipped_titles() -> dict[str, str]:
    return {name: title_in((folders.STUDIES / f"{name}.toml").read_text("utf-8")) for name in shipped_studies()}


def load_choice(db: Database, name: str) -> LoadedStudy:
    """One of `study_choices`. It never takes `name` for a path, so a form can supply it."""
    listed = _listed(db, name)
    return _load_draft(db, name, listed) if listed else _load_shipped(name)


def files_of(db: Database, name: str) -> Files:
    """The own files of one of `study_choices`."""
    listed = _listed(db, name)
    return _draft_files(db, name, listed) if listed else in_folder(folders.STUDIES)


def find_study(db: Database, name_or_path: str) -> LoadedStudy:
    """For commands, which take a study file too."""
    return resolve_study(*locate_choice(db, name_or_path))


def locate_choice(db: Database, name_or_path: str) -> tuple[str, Files]:
    drafts = draft_texts(db)
    if name_or_path in drafts:
        return f"{name_or_path}.toml", files_of(db, name_or_path)
    return locate_study(name_or_path, other_names=drafts)


def _listed(db: Database, name: str) -> tuple[DraftFile, ...]:
    with db.read() as connection:
        listed = list_files(connection, name)
    if not listed and name not in shipped_studies():
        raise NoSuchStudy(f"There is no study named `{name}`: {suggest(name, study_choices(db))}")
    return listed


def _draft_files(db: Database, draft: str, listed: tuple[DraftFile, ...]) -> Files:
    return Files(lambda _: [file.name for file in listed], partial(_read, db, draft))


def _read(db: Database, draft: str, name: str) -> bytes | None:
    with db.read() as connection:
        return read_file(connection, draft, name)


@lru_cache(maxsize=4)
def _load_draft(db: Database, name: str, listed: tuple[DraftFile, ...]) -> LoadedStudy:
    """`listed` changes with every edit on any host, so what is kept is never stale."""
    return resolve_study(f"{name}.toml", _draft_files(db, name, listed))


_load_shipped = cache(load_study)
