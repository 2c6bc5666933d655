"""The engine's words in Traditional Chinese, with no Qt. A catalogue's keys are the English."""

import functools
from importlib import resources

import tomlkit

from handtracker.wording import Wording

LANGUAGES = {"en": "English", "zh_TW": "繁體中文"}


@functools.cache
def catalogue() -> dict[str, str]:
    """Chinese as used in Taiwan, by the English template. Both have the same {placeholders}."""
    files = resources.files("handtracker").joinpath("zh_TW").iterdir()
    pages = [tomlkit.parse(file.read_text(encoding="utf-8")).unwrap() for file in files]
    return {english: chinese for page in pages for english, chinese in page.items()}


def say(words: str, language: str) -> str:
    """Return the text in this language. Only a Wording is translated, so a user's name never is."""
    if language == "en" or not isinstance(words, Wording):
        return words
    values = {k: say(v, language) if isinstance(v, Wording) else v for k, v in words.values.items()}
    return catalogue().get(words.template, words.template).format(**values)
