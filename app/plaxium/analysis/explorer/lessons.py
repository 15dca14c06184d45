"""What the explorer says about each model, from lessons.toml beside this file."""

import tomllib
from pathlib import Path

from pydantic import BaseModel


class Preset(BaseModel):
    name: str
    examples: str
    negative: str = ""
    variant: str | None = None
    notice: str


class Lesson(BaseModel):
    """`variants` are the model's choices that are not numbers. The first is the usual one."""

    title: str
    about: str
    credit: str
    hint: str
    variant_title: str = ""
    variants: dict[str, str] = {}
    presets: list[Preset]


_WRITTEN = tomllib.loads(Path(__file__).with_name("lessons.toml").read_text(encoding="utf-8"))
LESSONS = {name: Lesson.model_validate(lesson) for name, lesson in _WRITTEN.items()}
