"""Where something stands in a study's files, for messages."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from plaxium.study.document import Document, KeyPath


@dataclass(frozen=True)
class Place:
    documents: tuple[Document, ...]  # those that may hold it; one that overrides another comes first
    path: KeyPath = ()
    label: str = ""
    levels: Mapping[str, str] = field(default_factory=dict)

    def at(self, *keys: str | int) -> "Place":
        return Place(self.documents, (*self.path, *keys), self.label, self.levels)

    def in_cell(self, levels: Mapping[str, str]) -> "Place":
        return Place(self.documents, self.path, self.label, levels)

    def __str__(self) -> str:
        found = ((*document.nearest(self.path, self.levels), document.name) for document in self.documents)
        _, line, name = max(found, key=lambda candidate: candidate[0])
        return ", ".join(filter(None, [name, f"line {line}" if line else "", self.label]))
