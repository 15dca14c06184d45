"""Where a study's includes and pictures come from: beside the study file first, then those that Plaxium ships."""

from collections.abc import Callable
from pathlib import Path

from plaxium import folders
from plaxium.study.problems import StudyError

MAX_FILE_BYTES = 5_000_000

# Takes a file's name and gives its content, or None where there is no such file.
FileReader = Callable[[str], bytes | None]


def folder_reader(folder: Path) -> FileReader:
    """Reads inside `folder` only, whatever dots or links a name holds."""
    root = folder.resolve()

    def read(name: str) -> bytes | None:
        try:
            path = (root / name).resolve()
            if not path.is_relative_to(root) or not path.is_file():
                return None
            if path.stat().st_size > MAX_FILE_BYTES:
                raise StudyError([f"{name}: the file is larger than {MAX_FILE_BYTES // 1_000_000} MB."])
            return path.read_bytes()
        except (OSError, ValueError) as error:
            raise StudyError([f"{name!r} cannot be read: {error}"]) from None

    return read


def with_shipped(own: FileReader) -> FileReader:
    readers = (own, folder_reader(folders.STUDIES), folder_reader(folders.PICTURES))
    return lambda name: next((content for read in readers if (content := read(name)) is not None), None)


def shipped_studies() -> list[str]:
    return sorted(path.stem for path in folders.STUDIES.glob("*.toml"))
