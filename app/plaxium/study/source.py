"""Reads a study file and its includes into plain data, remembering where each block was written."""

import tomllib
from dataclasses import dataclass, field
from typing import Any

from plaxium.study.files import FileReader
from plaxium.study.problems import StudyError

MAX_TEXT_BYTES = 500_000
MAX_BLOCKS = 500
MAX_INCLUDES = 100
MAX_NESTING = 12


@dataclass(frozen=True)
class WrittenBlock:
    place: str
    keys: dict[str, Any]
    conditions: tuple[Any, ...]  # its own `when`, and that of each include which led to it


@dataclass
class Source:
    tables: dict[str, Any] = field(default_factory=dict)
    blocks: list[WrittenBlock] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)  # by file name; the study file is first
    includes: int = 0


def read_source(file_name: str, read: FileReader) -> Source:
    source = Source()
    source.tables = _read_into(source, (file_name,), (), read)
    return source


def _read_into(source: Source, chain: tuple[str, ...], conditions: tuple[Any, ...], read: FileReader) -> dict[str, Any]:
    """Appends the blocks of the last file in `chain` and returns its other tables, laid over those it includes."""
    name = chain[-1]
    content = read(name)
    if content is None:
        asked_by = f"{chain[-2]}: the included file " if len(chain) > 1 else ""
        raise StudyError([f"{asked_by}{name} was not found. It must be in the study's folder."])
    source.texts[name], tables = _parse(name, content)
    blocks = tables.pop("blocks", [])
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        raise StudyError([f"{name}: begin each block with [[blocks]], in double square brackets."])

    included: dict[str, Any] = {}
    for number, block in enumerate(blocks, 1):
        title = block.get("title")
        place = f"{name}, block {number}" + (f" (“{title[:40]}”)" if isinstance(title, str) else "")
        applies = (*conditions, block.pop("when")) if "when" in block else conditions
        if "include" in block:
            part = _included_name(block, place, chain)
            source.includes += 1
            if source.includes > MAX_INCLUDES:
                raise StudyError([f"{place}: a study can have at most {MAX_INCLUDES} includes."])
            included = _laid_over(included, _read_into(source, (*chain, part), applies, read))
        else:
            source.blocks.append(WrittenBlock(place, block, applies))
        if len(source.blocks) > MAX_BLOCKS:
            raise StudyError([f"{place}: a study can have at most {MAX_BLOCKS} blocks."])
    return dict(_laid_over(included, tables))


def _included_name(block: dict[str, Any], place: str, chain: tuple[str, ...]) -> str:
    part = block["include"]
    if not isinstance(part, str) or len(block) > 1:
        raise StudyError([f"{place}: `include` takes a file name in quotes, and no other key but `when`."])
    if part in chain:
        raise StudyError([f"{place}: the includes go round in a loop: {' → '.join((*chain, part))}."])
    return part


def _parse(name: str, content: bytes) -> tuple[str, dict[str, Any]]:
    if len(content) > MAX_TEXT_BYTES:
        raise StudyError([f"{name}: a study file can be at most {MAX_TEXT_BYTES // 1000} kB."])
    too_deep = StudyError([f"{name}: tables and lists can be nested at most {MAX_NESTING} deep."])
    try:
        text = content.decode("utf-8-sig").replace("\r\n", "\n")
        tables = tomllib.loads(text)
    except UnicodeDecodeError:
        raise StudyError([f"{name}: the file is not UTF-8 text. Use Save As, and choose the encoding UTF-8."]) from None
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        hint = 'Text needs straight quotes ("like this"), and a key can stand only once in a table.'
        raise StudyError([f"{name}: {error}. {hint}"]) from None
    if _deeper_than(tables, MAX_NESTING):
        raise too_deep
    return text, tables


def _deeper_than(value: Any, depth: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth < 0 or any(_deeper_than(part, depth - 1) for part in inner)


def _laid_over(below: Any, above: Any) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _laid_over(below.get(key), value) for key, value in above.items()}
    return above
