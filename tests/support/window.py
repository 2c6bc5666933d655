"""Working the monitor's window as a user does: by mouse and keyboard."""

import time
from dataclasses import replace

from handtracker_gui.language import localise
from handtracker_gui.setup.expert import ExpertSettings
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QAbstractButton, QApplication, QDialog, QLabel, QLineEdit

from handtracker.monitor import View
from tests.support.children import eventually
from tests.support.monitor import bench

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
CONTROL = Qt.KeyboardModifier.ControlModifier
SQUARE = ((0.35, 0.3), (0.65, 0.3), (0.65, 0.7), (0.35, 0.7))


def until(condition):
    """Keep the windows running until there is a true value, and return it."""
    return eventually(lambda: QApplication.processEvents() or condition())


def click(widget):
    until(lambda: widget.isEnabled() and widget.isVisible())
    # A check box answers on its mark and text only.
    left_part = widget.rect().center()
    left_part.setX(10)
    QTest.mouseClick(widget, LEFT, pos=left_part)


def fill(field, text, then=Qt.Key.Key_Return):
    field.setFocus()
    QTest.keyClick(field, Qt.Key.Key_A, CONTROL)
    QTest.keyClicks(field, str(text))
    QTest.keyClick(field, then)


def choose(choice, value):
    QTest.keyClick(choice, Qt.Key.Key_Home)
    for _ in range(choice.count()):
        if choice.value == value:
            return
        QTest.keyClick(choice, Qt.Key.Key_Down)
    raise AssertionError(f"{value} is not offered")


def dialog_of(window):
    return until(lambda: [each for each in window.findChildren(QDialog) if each.isVisible()])[-1]


def answer(window, button, *typed):
    """Returns what the dialog said."""
    dialog = dialog_of(window)
    said = " ".join(label.text() for label in dialog.findChildren(QLabel))
    for field, text in zip(dialog.findChildren(QLineEdit), typed, strict=True):
        QTest.keyClicks(field, text)
    press(dialog, button)
    return said


def press(page, label):
    """Click the button that a user would find by this label."""

    def find():
        buttons = page.findChildren(QAbstractButton)
        return [each for each in buttons if each.isVisible() and each.text() == label]

    (button,) = until(find)
    click(button)


def set_expert_times(setup, **times_ms):
    click(setup.expert)
    dialog = dialog_of(setup)
    for key, time_ms in times_ms.items():
        dialog.findChild(ExpertSettings).times.fields[key].setValue(time_ms)
    press(dialog, "OK")


def name_file(window, path):
    field = dialog_of(window).findChild(QLineEdit, "fileNameEdit")
    field.setCompleter(None)  # its list pops up at any moment, and swallows the Enter key
    fill(field, path)


def click_at(canvas, place, button=LEFT):
    QTest.mouseClick(canvas, button, pos=canvas.to_widget(place).toPoint())


def draw(canvas, corners):
    for corner in (*corners, corners[0]):
        click_at(canvas, corner)


def drag(canvas, start, *path):
    QTest.mousePress(canvas, LEFT, pos=canvas.to_widget(start).toPoint())
    for place in path:
        QTest.mouseMove(canvas, canvas.to_widget(place).toPoint())
    QTest.mouseRelease(canvas, LEFT, pos=canvas.to_widget(path[-1]).toPoint())


def shown(window):
    """The banner's word."""
    return localise(window.banner.message.word)


def reset_until_permit(window):
    def permitted():
        QTest.mouseClick(window.operating.reset, LEFT)
        return window.banner.message.permit

    until(permitted)


def view_of(bodies=None, age_s=-600):
    """The rendered bench. By default it stays fresh, however slow the test."""
    frame = bench().render(1, bodies).frame()
    return View(replace(frame, captured_at_s=time.monotonic() - age_s))
