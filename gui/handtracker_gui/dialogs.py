"""Opens the window's dialogs. None of them blocks: each passes its answer to a callback."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtWidgets import QDialog, QFileDialog, QLineEdit, QWidget

from handtracker.frames import Picture
from handtracker_gui.language import localise, tr
from handtracker_gui.picture import PictureView
from handtracker_gui.widgets import STRETCH, Button, Text, column, row

PICTURE_ROOM = QSize(1000, 400)  # with it, a dialog still fits a small screen

Answer = tuple[str, Callable[[], object] | None]
CANCEL: Answer = (tr("Cancel"), None)


def ask(
    parent: QWidget | None,
    question: str,
    detail: str,
    answers: Sequence[Answer],
    fields: Sequence[QWidget] = (),
    picture: Picture | None = None,
) -> None:
    """Open a dialog with these answers. Enter chooses the last one, and Esc just closes it."""
    dialog = QDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(localise(tr("Hand Safety Monitor")))
    buttons = [Button(words, dialog.close) for words, _ in answers]
    for button, (_, then) in zip(buttons, answers, strict=True):
        if then:
            button.clicked.connect(lambda _, then=then: then())
    buttons[-1].setDefault(True)
    buttons[-1].setProperty("role", "primary")
    shown: list[QWidget] = [Text(question, "heading", wrap=True), Text(detail, wrap=True)]
    if picture is not None:
        shown.append(view := PictureView())
        view.show_picture(picture)
        size = QSize(*picture.shape[1::-1])
        view.setMinimumSize(size.scaled(PICTURE_ROOM, Qt.AspectRatioMode.KeepAspectRatio))
    layout = column(*shown, *fields, row(STRETCH, *buttons), spacing=14)
    layout.setContentsMargins(22, 18, 22, 18)
    dialog.setLayout(layout)
    width_px = max(520, layout.totalMinimumSize().width())
    dialog.resize(width_px, layout.totalHeightForWidth(width_px))
    focused = fields[0] if fields else buttons[-1]
    focused.setFocus()
    dialog.open()


def tell(parent: QWidget, headline: str, detail: str) -> None:
    ask(parent, headline, detail, [(tr("OK"), None)])


def pin_field(hint: str) -> QLineEdit:
    field = QLineEdit()
    field.setEchoMode(QLineEdit.EchoMode.Password)
    field.setPlaceholderText(localise(hint))
    return field


def choose_file(
    parent: QWidget, title: str, start: Path, then: Callable[[Path], object], save: bool = False
) -> None:
    """Let the user choose a file with the suffix of `start`. For saving, it offers that name."""
    folder = start if save else start.parent
    dialog = QFileDialog(parent, localise(title), str(folder), f"*{start.suffix}")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if save:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(start.suffix)
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    dialog.open()
