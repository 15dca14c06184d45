"""The kinds of response. To add one, subclass `Question` in a module here, and give it a template of the same name."""

from importlib import import_module
from pkgutil import iter_modules

from plaxium.study.responses.base import RESPONSE_KINDS, AnyQuestion, Asked, BadAnswer, PostedForm, Question

__all__ = ["RESPONSE_KINDS", "AnyQuestion", "Asked", "BadAnswer", "PostedForm", "Question"]


def find_kinds() -> None:
    for module in iter_modules(__path__, f"{__name__}."):
        import_module(module.name)


find_kinds()
