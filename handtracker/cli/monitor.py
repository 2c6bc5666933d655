"""`handtracker monitor`: guard the zones, in a window or without one."""

import argparse
import json
import logging
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from handtracker.cameras.sources.names import is_simulated
from handtracker.cameras.watchdog.unattended import Systemd, on_stop_signal, rotating_log
from handtracker.cli.options import add_config_arguments, camera_settings, positive_number
from handtracker.cli.station import add_station_arguments, station_cameras
from handtracker.commissioning.example import example_config
from handtracker.config import Config, load_config
from handtracker.config.recipes import recipe_name
from handtracker.config.writing import default_config_path
from handtracker.drawing.display import can_open_window
from handtracker.errors import HandTrackerError, InputError
from handtracker.monitor import Monitor, Status
from handtracker.monitor.process import favour_response
from handtracker.monitor.status_queue import StatusQueue
from handtracker.safety.causes import Reason
from handtracker.station.cameras import Cameras
from handtracker.station.loading import recipe_in_force

log = logging.getLogger(__name__)

STALE_S = 0.5
LEAST_PIPE_BYTES = 4096


def add_arguments(parser: argparse.ArgumentParser) -> None:
    default = "default: an example for sim: sources, else the one from the window's guided set-up"
    add_config_arguments(parser, default, optional=True)
    add_run_arguments(parser)
    add_station_arguments(parser, "judge a file or simulation with only that camera's zones")


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--headless", action="store_true", help="open no window")
    add("--jsonl", action="store_true", help="print a line of JSON for each judged frame")
    add("--seconds", type=positive_number, metavar="N", help="stop after N seconds of the source")
    add("--drive-outputs", action="store_true", help="also from a simulation or a file")
    add("--log-file", type=Path, metavar="FILE", help="default: in the user's log folder")


def run(args: argparse.Namespace) -> int:
    windowed = not args.headless and can_open_window()
    config_path, cameras = _choose(args)
    with rotating_log(args.log_file), closing(_Printer(args.jsonl, not windowed)) as printer:
        if windowed:
            from handtracker_gui import run_monitor

            return run_monitor(
                config_path,
                cameras,
                drive_outputs=args.drive_outputs,
                seconds=args.seconds,
                on_status=printer.tell,
            )
        if config_path is None:
            raise InputError(
                "Without a window the monitor needs a CONFIG. "
                "To try it on the simulation instead, add -i sim:bench."
            )
        monitor = Monitor(
            config_path,
            cameras,
            recipe=recipe_name(config_path) or "",
            drive_outputs=args.drive_outputs,
            on_status=printer.tell,
        )
        if monitor.status.recipe:
            log.warning('Guarding with the recipe "%s".', monitor.status.recipe)
        with monitor, on_stop_signal(monitor.stop):
            printer.reset_advice = _reset_advice(monitor.config)
            favour_response()
            monitor.run(args.seconds)
        _log_response(monitor)
    return 0


def _reset_advice(config: Config) -> str | None:
    """Return advice for a monitor that waits for a reset which nobody can give."""
    if any(wire.signal == "reset" for wire in config.inputs):
        return None
    other = 'set reset = "auto"' if config.safety.reset != "auto" else "start the monitor again"
    return (
        "Without the window, nothing can give the permit: add [[inputs]] with "
        f'signal = "reset", or {other}.'
    )


def _log_response(monitor: Monitor) -> None:
    if response := monitor.status.response:
        log.warning(
            "%sCapture to output: median %.0f ms, worst %.0f ms. Indicative distance: %s.",
            "SIMULATED. " if monitor.status.simulated else "",
            response.median_ms,
            response.worst_ms,
            monitor.safety_distance or "none, until you measure machine_stop_ms",
        )


def _choose(args: argparse.Namespace) -> tuple[Path | None, Cameras]:
    """Return the config's path, if there is one yet, and the cameras."""
    path, settings = args.config, camera_settings(args)
    if path is None and is_simulated(settings.source):
        return example_config(settings), station_cameras(args, Config())
    if path is None and not (path := default_config_path()).exists():
        return None, station_cameras(args, Config())
    config = load_config(path)
    return recipe_in_force(path, args.recipe), station_cameras(args, config)


class _Printer:
    """Prints each status as JSON, or each change in words, even if the reader stalls or goes."""

    def __init__(self, jsonl: bool, words: bool) -> None:
        self._systemd, self._jsonl, self._words = Systemd(), jsonl, words
        self._lines = StatusQueue(self._print)
        if sys.platform == "linux" and sys.stdout:
            import fcntl

            with suppress(OSError):  # keep the pipe small, so that few stale lines wait in it
                fcntl.fcntl(sys.stdout, fcntl.F_SETPIPE_SZ, LEAST_PIPE_BYTES)
        self._last = Status(causes=())
        self.reset_advice: str | None = None
        """This is logged once, when a reset is first awaited."""

    def tell(self, status: Status) -> None:
        self._systemd.alive(" ".join((status.state, *status.causes)))
        if status.can_reset and self.reset_advice:
            log.warning("%s", self.reset_advice)
            self.reset_advice = None
        self._lines.send(status)
        while status.replay and not self._lines.wait_until_delivered(1.0):
            pass  # a file waits for its reader
        if isinstance(self._lines.error, OSError) and not status.replay:
            raise HandTrackerError(
                f"Guarding has ended, as its output is closed ({self._lines.error.strerror}): "
                "start the monitor again, with a reader that stays."
            )
        if self._lines.error:
            raise self._lines.error

    def close(self) -> None:
        self._lines.close()
        self._systemd.close()

    def _print(self, status: Status) -> None:
        vouches = status.permit or "clear" in status.zones.values()
        if vouches and not status.replay and time.time() - status.unix_time_s > STALE_S:
            return
        if self._jsonl:
            _write(json.dumps(status.to_json()))
        elif self._words:
            self._tell_changes(status)

    def _tell_changes(self, status: Status) -> None:
        start = f"{status.time_s:7.2f} s  "
        if status.simulated:
            start += "SIMULATED  "
        if status.replay:
            start += "REPLAY  "
        if (status.state, status.causes[:1]) != (self._last.state, self._last.causes[:1]):
            why = status.causes[0].describe() if status.causes else ""
            if status.warns_only and status.state == "warning":
                why = f"{status.causes[0].text}."  # the usual advice speaks of a machine
            if Reason.OUTPUT_FAILED in status.causes:
                why += f" ({status.detail})"
            output = "warning" if status.warns_only else "permit"
            level = "on " if status.outputs.get(output) else "off"
            _write(f"{start}{status.state.upper():<12} {output} {level}  {why}".rstrip())
        for notice in status.notices:
            if notice not in self._last.notices:
                _write(f"{start}{notice.describe()}")
        limit, before = status.speed_limit, self._last.speed_limit
        # The state's line has already reported a stop or a slow zone.
        if limit and limit.reason not in ("no_permit", "slow_zone", before and before.reason):
            _write(f"{start}{limit.words}")
        self._last = status


def _write(line: str) -> None:
    """Print without a buffer, whose lock would keep Python from exiting if the reader is stuck."""
    if sys.stdout is None:  # under pythonw
        return
    data = f"{line}\n".encode(sys.stdout.encoding or "utf-8", "replace")
    with open(sys.stdout.fileno(), "wb", buffering=0, closefd=False) as stdout:
        while data:
            data = data[stdout.write(data) or 0 :]
