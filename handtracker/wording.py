"""The one type of message for users: English text that can be translated when it is shown."""

from functools import partial
from typing import Any


class Wording(str):
    """English text that remembers its template and values, so that it can be translated later.

    `Wording("Zone {zone} is blind.", zone=name)` is a string like any other. The template is its
    key in the catalogue. A value may itself be a Wording, and is then translated too.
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
    """Return the text as a Wording. A fixed text is its own template."""
    return (
        text if isinstance(text, Wording) else Wording(text.replace("{", "{{").replace("}", "}}"))
    )


def to_json(value: Any) -> Any:
    """Return a Wording as its template and values, so that a stored one can be translated."""
    if not isinstance(value, Wording):
        return value
    return {"template": value.template, "values": {k: to_json(v) for k, v in value.values.items()}}


def from_json(value: Any) -> Any:
    """Return the Wording that `to_json` stored. Any other value is returned as it is."""
    if not isinstance(value, dict):
        return value
    return Wording(value["template"], **{k: from_json(v) for k, v in value["values"].items()})


def joined(*sentences: str) -> str:
    """Join sentences into one text, in which each can still be translated."""
    first, *others = sentences
    return Wording("{first} {second}", first=first, second=joined(*others)) if others else first


def words_of(error: BaseException) -> str:
    """Return an error's message, keeping it a Wording if it was raised with one."""
    return error.args[0] if error.args and isinstance(error.args[0], Wording) else str(error)
