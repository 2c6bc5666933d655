"""`handtracker prove`: test the wiring, prove each zone and sign off, in a terminal."""

import argparse
from collections.abc import Iterator

from handtracker.cameras.watchdog.unattended import on_stop_signal
from handtracker.cli.options import add_config_arguments, config_path, positive_number
from handtracker.cli.outputs import walk_through
from handtracker.cli.station import add_station_arguments, station_cameras
from handtracker.commissioning.proving import LEAST_S, Proving, for_proving, replay_objection
from handtracker.commissioning.wiring import Wire, drives_wires
from handtracker.config import load_config
from handtracker.errors import InputError
from handtracker.monitor import Monitor, Status
from handtracker.monitor.process import favour_response
from handtracker.station.cameras import with_camera_name

PATIENCE_S = 600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, "the record is stored beside it")
    add = parser.add_argument
    add("--by", required=True, metavar="NAME", help="who signs")
    add("--notes", default="", metavar="TEXT")
    add("--seconds", type=positive_number, metavar="N", help="default: until every zone is proven")
    add("--drive-outputs", action="store_true", help="test real outputs also with a simulation")
    add_station_arguments(parser, without=("--crop", "--start"))


def run(args: argparse.Namespace) -> int:
    path = config_path(args)
    config = load_config(path)
    cameras = for_proving(config, station_cameras(args, config))
    _refuse(replay_objection(cameras))
    proving, drive = Proving(path, args.drive_outputs), drives_wires(cameras, args.drive_outputs)
    if proving.config.warns_only:
        raise InputError(
            "This config only warns, so there is no permit to sign off. "
            "To test its pin, run: handtracker outputs test CONFIG"
        )
    print("Isolate the machine. The permit stays off. Leave the zones clear, then reach into each.")
    if proving.boundaries:
        print("Then carry a rod across each boundary between two cameras.")
    told: set[str] = set()

    def observe(status: Status) -> None:
        proving.observe(status)
        proving.see(monitor.views)
        for line in _progress(proving):
            if line not in told:
                told.add(line)
                print(line, flush=True)
        if proving.complete and status.time_s > LEAST_S and not args.seconds:
            monitor.stop()

    monitor = Monitor(path, cameras, drive_outputs=drive, withhold_permit=True, on_status=observe)
    with monitor, on_stop_signal(monitor.stop):
        favour_response()
        monitor.run(args.seconds or PATIENCE_S)
    _print_figures(proving)
    _refuse(proving.objection(tested=proving.wires))  # before any wire is tested in vain
    passed: set[Wire] = set()
    if proving.wires:
        passed, _ = walk_through(config, path.parent, drive=drive)
    _refuse(proving.objection(passed))
    record = proving.record(args.by, args.notes, passed)
    for words in record.too_near:
        print(words)
    saved, page = proving.sign_off(record, config.window.language or "en")
    print(f"Saved {saved}. To print it, open {page}.")
    return 0


def _progress(proving: Proving) -> Iterator[str]:
    for name in proving.proven:
        yield f"Zone {name!r} is proven."
    for boundary in proving.boundaries:
        if boundary.crossed:
            yield f"{boundary.name} is proven."
        elif boundary.gap_s is not None:
            yield str(boundary.objection)


def _refuse(objection: str | None) -> None:
    if objection:
        raise InputError(f"Not signed off. {objection}")


def _print_figures(proving: Proving) -> None:
    if not (proving.measured and (response := proving.measured.response)):
        return
    simulated = "SIMULATED. " if proving.measured.simulated else ""
    print(
        f"{simulated}Response: median {response.median_ms:.0f}, worst {response.worst_ms:.0f} ms."
    )
    if age_ms := proving.shorter_frame_age_ms:
        print(f"This station held max_frame_age_ms = {age_ms}, which is shorter.")
    print(proving.distance or "There is no distance until you measure machine_stop_ms.")
    for name, survey in proving.surveys.items():
        print(with_camera_name(name, survey.figures[0]))
