"""Translates the engine's and the window's messages with gettext. It needs no Qt."""

import functools
import gettext
import io
from importlib import resources

import polib

from handtracker.wording import Wording

LANGUAGES = {"en": "English", "zh_TW": "繁體中文"}


def read_catalogue(language: str) -> polib.POFile:
    """Read a language's .po file, in which each msgid is the template of a `Wording`."""
    file = resources.files("handtracker") / "locale" / f"{language}.po"
    return polib.pofile(file.read_text(encoding="utf-8"))


@functools.cache
def _translations(language: str) -> gettext.GNUTranslations:
    """Compile the catalogue in memory, so that there is no .mo file to keep up to date."""
    return gettext.GNUTranslations(io.BytesIO(read_catalogue(language).to_binary()))


def say(words: str, language: str) -> str:
    """Return the text in this language. Only a Wording is translated, so a user's name never is."""
    # gettext answers an empty text with the catalogue's header.
    if language == "en" or not isinstance(words, Wording) or not words.template:
        return words
    values = {
        name: say(value, language) if isinstance(value, Wording) else value
        for name, value in words.values.items()
    }
    return _translations(language).gettext(words.template).format(**values)
