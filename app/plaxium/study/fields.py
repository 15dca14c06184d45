"""Value types and limits that the tables of a study file share."""

from functools import cache
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

MAX_POSITIONS = 200
MAX_COUNT = 500
MAX_WAIT_S = 600


class Section(BaseModel):
    """A table of a study file. An unknown key is refused, since it is nearly always a misspelling."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @classmethod
    def kind_for(cls, keys: Any) -> type["Section"]:
        """The class that reads these keys, where one of them chooses among several."""
        return cls

    def changed(self, **keys: Any) -> Self:
        """Unlike `model_copy`, it leaves behind what was cached for the old values."""
        copy = self.model_copy()
        for cached in vars(copy).keys() - _keys_of(type(self)):
            del vars(copy)[cached]
        vars(copy).update(keys)
        return copy


@cache
def _keys_of(section: type[Section]) -> frozenset[str]:
    return frozenset(section.model_fields)


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


# Names become CSV headers and values, so none can begin as a formula does.
Name = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$", max_length=40)]
Line = Annotated[str, StringConstraints(max_length=500)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Markdown = Annotated[str, StringConstraints(max_length=30_000)]
Seconds = Annotated[float, Field(ge=0, le=MAX_WAIT_S)]
Count = Annotated[int, Field(ge=0, le=MAX_COUNT)]
Pictures = Annotated[tuple[Label, ...], BeforeValidator(as_list), Field(max_length=200)]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list), Field(min_length=1, max_length=200)]
Spellings = Annotated[tuple[Label, ...], BeforeValidator(as_list), Field(max_length=50)]
