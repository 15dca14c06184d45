"""Reads a study file and its includes into plain data, remembering where each block was written."""

from dataclasses import dataclass, field
from textwrap import shorten
from typing import Any

from plaxium.study.document import Document
from plaxium.study.files import StudyFiles, comparable
from plaxium.study.place import Place
from plaxium.study.problems import StudyError
from plaxium.study.text import MAX_TEXT_BYTES, read_document

MAX_BLOCKS = 500
MAX_INCLUDES = 100

Conditions = tuple[tuple[Any, Place], ...]


@dataclass(frozen=True)
class WrittenBlock:
    place: Place
    keys: dict[str, Any]
    conditions: Conditions  # the `when` of each include that led to it, and its own


@dataclass
class Source:
    tables: dict[str, Any] = field(default_factory=dict)
    blocks: list[WrittenBlock] = field(default_factory=list)  # includes stand here too, before what they bring
    documents: list[Document] = field(default_factory=list)  # each once for each use; the study file is first

    @property
    def place(self) -> Place:
        return Place((self.documents[0], *reversed(self.documents[1:])))

    @property
    def size(self) -> int:
        return sum(len(document.text) for document in self.documents)


def read_source(file_name: str, files: StudyFiles) -> Source:
    source = Source()
    content = files.read(file_name)
    if content is None:
        raise StudyError([f"{file_name} was not found."])
    source.tables = _read_into(source, (read_document(file_name, content),), (), files)
    return source


def _read_into(source: Source, chain: tuple[Document, ...], outer: Conditions, files: StudyFiles) -> dict[str, Any]:
    """Appends the blocks of the last file in `chain` and returns its other tables, laid over those it includes."""
    document = chain[-1]
    source.documents.append(document)
    tables = dict(document.tables)
    blocks = tables.pop("blocks", [])
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        raise StudyError([f"{Place((document,), ('blocks',))}: begin each block with [[blocks]], in double brackets."])

    included: dict[str, Any] = {}
    for index, block in enumerate(blocks):
        title = block.get("title")
        named = f" (“{shorten(title[:99], 40, placeholder='…')}”)" if isinstance(title, str) else ""
        place = Place((document,), ("blocks", index), f"block {index + 1}{named}")
        conditions = (*outer, (block["when"], place.at("when"))) if "when" in block else outer
        written = WrittenBlock(place, {key: value for key, value in block.items() if key != "when"}, conditions)
        source.blocks.append(written)
        if len(source.blocks) > MAX_BLOCKS:
            raise StudyError([f"{place}: a study can have at most {MAX_BLOCKS} blocks."])
        if "include" in block:
            part = _included(source, written, chain, files)
            included = _laid_over(included, _read_into(source, (*chain, part), conditions, files))
    return dict(_laid_over(included, tables))


def _included(source: Source, block: WrittenBlock, chain: tuple[Document, ...], files: StudyFiles) -> Document:
    name, place = block.keys["include"], block.place.at("include")
    if not isinstance(name, str) or len(name) > 200 or len(block.keys) > 1:
        raise StudyError([f"{place}: `include` takes a file name in quotes, and no other key but `when`."])
    names = [document.name for document in chain]
    if comparable(name) in map(comparable, names):
        raise StudyError([f"{place}: the includes go round in a loop: {' → '.join((*names, name))}."])
    if not name.lower().endswith(".toml"):
        raise StudyError([f"{place}: the name of an included file must end in .toml."])
    content = files.read(name)
    if content is None:
        raise StudyError([f"{place}: the file `{name}` was not found. {files.advice_for(name)}"])
    if len(source.documents) > MAX_INCLUDES or source.size + len(content) > MAX_TEXT_BYTES:
        most = f"{MAX_INCLUDES} includes, and {MAX_TEXT_BYTES // 1000} kB with them written out"
        raise StudyError([f"{place}: a study can have at most {most}."])
    return read_document(name, content)


def _laid_over(below: Any, above: Any) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _laid_over(below.get(key), value) for key, value in above.items()}
    return above
