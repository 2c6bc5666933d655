"""Windows calls that keep a background process responsive, and let it end in good order."""

import ctypes
import sys
import threading
from collections.abc import Callable
from ctypes import wintypes

assert sys.platform == "win32"

_CURRENT_PROCESS, _CURRENT_THREAD = wintypes.HANDLE(-1), wintypes.HANDLE(-2)
_THREAD_PRIORITY_HIGHEST = 2
_POWER_THROTTLING, _EXECUTION_SPEED, _IGNORE_TIMER_RESOLUTION = 4, 1, 4
_LAST_TO_SHUT_DOWN = 0x100
_CTRL_CLOSE_EVENT = 2  # log-off and shutdown come after it
_WM_QUERYENDSESSION, _WM_ENDSESSION = 0x11, 0x16
_GWLP_WNDPROC = -4
_MESSAGE = wintypes.HWND, wintypes.UINT, wintypes.WPARAM, wintypes.LPARAM

# Not ctypes.windll, whose prototypes are shared with other libraries.
_kernel32, _user32 = ctypes.WinDLL("kernel32"), ctypes.WinDLL("user32")
_user32.CreateWindowExW.restype = wintypes.HWND
_user32.DefWindowProcW.argtypes, _user32.DefWindowProcW.restype = _MESSAGE, wintypes.LPARAM


def raise_thread_priority() -> bool:
    return bool(_kernel32.SetThreadPriority(_CURRENT_THREAD, _THREAD_PRIORITY_HIGHEST))


def refuse_throttling() -> None:
    """Turn power throttling off. With it, a minimised program gets slow cores and 16 ms waits."""
    # For Windows 10, then for 11.
    for control in (_EXECUTION_SPEED, _EXECUTION_SPEED | _IGNORE_TIMER_RESOLUTION):
        state = (wintypes.ULONG * 3)(1, control, 0)  # the version, what we decide, and "off"
        size = ctypes.sizeof(state)
        _kernel32.SetProcessInformation(_CURRENT_PROCESS, _POWER_THROTTLING, state, size)
    ctypes.WinDLL("winmm").timeBeginPeriod(1)


def before_session_ends(finish: Callable[[], object]) -> None:
    """Have a log-off or shutdown end this process last, and only once `finish` has returned.

    There is no SIGTERM. A service is told through its console. In a user's session, a process
    that has loaded user32.dll, as ctypes does, is told only through a window.
    """
    _kernel32.SetProcessShutdownParameters(_LAST_TO_SHUT_DOWN, 0)
    threading.Thread(target=_await_the_end, args=[finish], daemon=True).start()


def _await_the_end(finish: Callable[[], object]) -> None:
    @ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)
    def on_console_event(event: int) -> bool:
        if event >= _CTRL_CLOSE_EVENT:
            finish()
        return False

    @ctypes.WINFUNCTYPE(wintypes.LPARAM, *_MESSAGE)
    def on_message(window: int, message: int, first: int, second: int) -> int:
        if message in (_WM_QUERYENDSESSION, _WM_ENDSESSION):  # the second may never come
            finish()
        return _user32.DefWindowProcW(window, message, first, second)

    _kernel32.SetConsoleCtrlHandler(on_console_event, True)
    hidden = _user32.CreateWindowExW(0, "STATIC", "handtracker", *[0] * 5, *[None] * 4)
    _user32.SetWindowLongPtrW(wintypes.HWND(hidden), _GWLP_WNDPROC, on_message)
    message = ctypes.byref(wintypes.MSG())
    while True:  # for as long as the process lives, which keeps both callbacks alive
        _user32.GetMessageW(message, None, 0, 0)
        _user32.DispatchMessageW(message)
