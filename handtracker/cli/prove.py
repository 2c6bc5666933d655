"""`handtracker prove`: commissioning without a screen."""

import argparse

from handtracker.cameras.sources.names import is_file, is_real
from handtracker.cameras.watchdog.unattended import on_stop_signal
from handtracker.cli.options import add_config_arguments, config_path, positive_number
from handtracker.cli.outputs import walk_through
from handtracker.cli.station import add_station_arguments, station_cameras
from handtracker.commissioning.proving import LEAST_S, Proof
from handtracker.errors import InputError
from handtracker.history.sign_off import save_record
from handtracker.monitor import Monitor, Status
from handtracker.monitor.process import favour_response
from handtracker.station.cameras import about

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
    proof = Proof(path)
    config, cameras = proof.config, station_cameras(args, proof.config)
    sources = [settings.source for settings in cameras.values()]
    if any(map(is_file, sources)):
        raise InputError("A replay proves nothing. Choose a camera.")
    drive = args.drive_outputs or all(map(is_real, sources))
    print("Isolate the machine. The permit stays off. Leave the zones clear, then reach into each.")

    def observe(status: Status) -> None:
        before = set(proof.proven)
        proof.observe(status)
        for name in proof.proven.keys() - before:
            print(f"Zone {name!r} is proven.", flush=True)
        if proof.complete and status.time_s > LEAST_S and not args.seconds:
            monitor.stop()

    monitor = Monitor(path, cameras, drive_outputs=drive, withhold_permit=True, on_status=observe)
    with monitor, on_stop_signal(monitor.stop):
        favour_response()
        monitor.run(args.seconds or PATIENCE_S)
    _print_figures(proof)
    if objection := proof.objection(tested=config.outputs):  # before any wire is tested in vain
        raise InputError(f"Not signed off. {objection}")
    results = (
        walk_through(config, path.parent, drive=drive) if config.outputs or config.inputs else {}
    )
    if failed := [wire.name for wire, passed in results.items() if passed is False]:
        raise InputError(f"Not signed off. The wire {failed[0]} failed its test: mend it.")
    record = proof.record(args.by, args.notes, [out for out in config.outputs if results[out]])
    print(f"Saved {save_record(path, record)}")
    return 0


def _print_figures(proof: Proof) -> None:
    if not (proof.measured and (response := proof.measured.response)):
        return
    simulated = "SIMULATED. " * proof.measured.simulated
    print(
        f"{simulated}Response: median {response.median_ms:.0f}, worst {response.worst_ms:.0f} ms."
    )
    if response.tightest_age_ms < proof.config.safety.max_frame_age_ms:
        print(f"This station held max_frame_age_ms = {response.tightest_age_ms}, which is shorter.")
    print(proof.distance or "There is no distance until you measure machine_stop_ms.")
    for name, survey in proof.surveys.items():
        for side, mm in survey.margins_mm.items():
            print(about(name, f"On the {side}, a hand is seen {mm:.0f} mm from the hazard."))
