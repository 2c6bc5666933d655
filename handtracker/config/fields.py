"""The base class and the field types that all tables of the config share."""

import unicodedata
from collections.abc import Hashable, Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

KeyPath = tuple[str | int, ...]


class Table(BaseModel):
    """The base of the config's tables. They are immutable, and refuse unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class BadKeyError(ValueError):
    """An error from a check of several keys. It names the key that the user should change."""

    def __init__(self, *key: str | int, problem: str) -> None:
        super().__init__(problem)
        self.key: KeyPath = key


def first_repeat(values: Iterable[Hashable]) -> int | None:
    seen = set()
    for index, value in enumerate(values):
        if value in seen:
            return index
        seen.add(value)
    return None


def _printable(name: str) -> str:
    if not name.strip() or any(unicodedata.category(c) in ("Cc", "Zl", "Zp") for c in name):
        raise ValueError("must be visible text on one line")
    return name.strip()


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


ANY_CASE = BeforeValidator(_lower)

# Strict, so that `true` is never taken for 1 ms.
Number = Annotated[float, Field(strict=True)]
Whole = Annotated[int, Field(strict=True)]
Flag = Annotated[bool, Field(strict=True)]
Text = Annotated[str, Field(max_length=1024), AfterValidator(_printable)]
Name = Annotated[str, Field(max_length=64), AfterValidator(_printable)]
Port = Annotated[Whole, Field(ge=1, le=65535)]
Milliseconds = Annotated[Number, Field(ge=0, le=3_600_000)]
Millimetres = Annotated[Number, Field(gt=0, le=65_535)]
