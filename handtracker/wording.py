"""Words for people, which keep the kind and the values that they were made from."""

from functools import partial
from typing import Any


class Wording(str):
    """English text that remembers its template, by which a window says it in another language.

    Wording("Zone {zone} is blind.", zone=name) is a string like any other. Values may be Wordings.
    """

    template: str
    values: dict[str, Any]

    def __new__(cls, template: str, /, **values: Any) -> "Wording":
        wording = super().__new__(cls, template.format(**values))
        wording.template, wording.values = template, values
        return wording

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Wording, self.template, **self.values), ()


def as_wording(text: str) -> Wording:
    """A fixed text is its own template."""
    return (
        text if isinstance(text, Wording) else Wording(text.replace("{", "{{").replace("}", "}}"))
    )


def to_json(value: Any) -> Any:
    """So that a stored message can still be said in another language."""
    if not isinstance(value, Wording):
        return value
    return {"template": value.template, "values": {k: to_json(v) for k, v in value.values.items()}}


def from_json(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return Wording(value["template"], **{k: from_json(v) for k, v in value["values"].items()})


def joined(*sentences: str) -> str:
    """One after another, each still translatable."""
    first, *others = sentences
    return Wording("{first} {second}", first=first, second=joined(*others)) if others else first


def words_of(error: BaseException) -> str:
    """An error's message: the very Wording, if it was raised with one."""
    return error.args[0] if error.args and isinstance(error.args[0], Wording) else str(error)
