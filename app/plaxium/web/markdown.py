"""Study text as HTML. Raw HTML stays text and pictures are off, so text can neither run nor load anything."""

from functools import lru_cache

from markdown_it import MarkdownIt
from markupsafe import Markup

_PARSER = MarkdownIt("commonmark", {"html": False}).disable("image")


@lru_cache(maxsize=1024)
def markdown(text: str) -> Markup:
    # A link must not take a participant away from the study.
    return Markup(_PARSER.render(text).replace("<a href=", '<a target="_blank" rel="noopener" href='))
