"""The window's present language, which the user can switch while it runs."""

from PyQt6.QtCore import (
    QLibraryInfo,
    QLocale,
    QObject,
    QTranslator,
)

from handtracker.language import say
from handtracker.wording import Wording, as_wording, words_of
from handtracker_gui import theme
from handtracker_gui.qt import Signal

tr = Wording
"""The short name by which the window marks a text for translation."""


def localise(words: str) -> str:
    """Return the text in the window's present language. Call it at the moment of showing it.

    A plain string, such as a zone's name, is never translated.
    """
    return str(say(words, _current.code))


def as_message(said: str | Exception) -> str:
    """Return an error's message, or a fixed text of the engine, in a form that is translated."""
    return as_wording(words_of(said) if isinstance(said, Exception) else said)


def system_language() -> str:
    locale = QLocale(QLocale.system().uiLanguages()[0])
    return "zh_TW" if locale.script() == QLocale.Script.TraditionalHanScript else "en"


class _Language(QObject):
    changed = Signal()
    code = "en"


_current = _Language()
changed = _current.changed


def current_language() -> str:
    return _current.code


def set_language(code: str) -> None:
    _current.code = code
    # Qt's own texts, in file dialogs and context menus.
    app = theme.application()
    translator = app.findChild(QTranslator) or QTranslator(app)
    app.removeTranslator(translator)
    if translator.load(
        f"qtbase_{code}", QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    ):
        app.installTranslator(translator)
    changed.emit()
