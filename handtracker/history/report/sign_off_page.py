"""The sign-off record as a page to print and sign."""

from collections.abc import Iterator
from pathlib import Path

from handtracker.config.recipes import recipe_name, station_path
from handtracker.history.report.markup import Part, note, save_page, table, tag
from handtracker.history.sign_off import LIMITS, SignOffRecord
from handtracker.safety.distance import SafetyDistance
from handtracker.station.cameras import with_camera_name
from handtracker.station.way_drawing import KEY
from handtracker.wording import Wording, as_wording

CAUTION = Wording(
    "The detection distance is the nearest that a hand can get to the hazard without stopping the "
    "machine. It should be at least the safety distance. That follows the formula of ISO 13855, "
    "which assumes a rated device. This one is not rated."
)
CAPTIONS = (
    Wording("Config checksum"),
    Wording("Source"),
    Wording("Zones proven"),
    Wording("Wires tested"),
    Wording("Response, median / worst"),
    Wording("Machine's stopping time"),
    Wording("Indicative safety distance"),
    Wording("Detection distance"),
)
SEEN_AS = {"hand": Wording("proven with a hand"), "object": Wording("proven by depth")}
NONE = "—"


def write_sign_off_page(
    config_path: Path, record: SignOffRecord, target: Path, language: str
) -> None:
    """Write a record of any version as one HTML page that needs no other file."""
    station, recipe = station_path(config_path).stem, recipe_name(config_path)
    name = f"{station} ({recipe})" if recipe else station
    title = Wording("Commissioning record: {station}", station=name)
    pairs = zip(CAPTIONS, figures(record), strict=True)
    rows = (tag("tr", tag("th", caption), tag("td", value)) for caption, value in pairs)
    body = [
        tag("h1", title),
        note(
            f"{record.at:%Y-%m-%d %H:%M} (UTC{record.at:%z}) · {record.computer} · "
            f"handtracker {record.software_version}"
        ),
        *_marks(config_path, record),
        tag("table", *rows),
        note(CAUTION),
        *_ways_in(record),
        *_checks(record),
        *_signature(record),
        note(as_wording(LIMITS)),
    ]
    save_page(target, title, body, language)


def figures(record: SignOffRecord) -> list[str]:
    """List the record's main figures, in the order of `CAPTIONS`, for the page and the window."""
    response, distance, stop_ms = record.response, record.safety_distance, record.machine_stop_ms
    wires = {**record.outputs_tested, **record.inputs_tested}
    source = Wording("Simulation") if record.simulated else Wording("Camera")
    return [
        record.config_checksum,
        Wording(
            "{source}, {mode} mode, {fps:.0f} FPS", source=source, mode=record.mode, fps=record.fps
        ),
        str(len(record.zones)),
        f"{sum(wires.values())} / {len(wires)}",
        f"{response.median_ms:.0f} / {response.worst_ms:.0f} ms",
        f"{stop_ms:.0f} ms" if stop_ms else Wording("Not measured"),
        _with_formula(distance) if distance else NONE,
        _detection(record),
    ]


def _with_formula(distance: SafetyDistance) -> str:
    formula = str(distance).partition(":")[0].removeprefix("S = ").replace(" x ", " × ")
    return f"{distance.distance_mm:.0f} mm = {formula}"


def _detection(record: SignOffRecord) -> str:
    if record.detection_distance_mm is not None:
        return f"{record.detection_distance_mm:.0f} mm"
    return Wording("Guards enclose the hazard") if record.ways_in else NONE


def _marks(config_path: Path, record: SignOffRecord) -> Iterator[Part]:
    if record.simulated:
        words = Wording("SIMULATED: these figures are not of a real machine.")
        yield tag("p", words, class_="mark")
    if lapse := record.lapse(config_path):
        yield tag("p", lapse, class_="mark danger")
    for risk in record.too_near:
        yield tag("p", risk, class_="mark danger")


def _ways_in(record: SignOffRecord) -> Iterator[Part]:
    for camera, way in record.ways_in.items():
        picture = tag("img", src=f"data:image/png;base64,{way.drawing_png}", alt="")
        assumed = Wording(
            "It is assumed that no hand comes higher than {height_mm:.0f} mm above the bench.",
            height_mm=way.reach_height_mm,
        )
        heading = tag("h2", with_camera_name(camera, Wording("The worst way in")))
        yield tag("figure", heading, picture, tag("figcaption", KEY, " ", assumed))
    if record.margins_mm:  # of version 2
        yield tag("h2", Wording("Margins on the open sides"))
        yield note(", ".join(f"{side}: {mm:.0f} mm" for side, mm in record.margins_mm.items()))


def _checks(record: SignOffRecord) -> Iterator[Part]:
    passed, untested = Wording("Passed"), Wording("Not tested")
    rows: list[tuple[Part, Part]] = [(zone, SEEN_AS[seen]) for zone, seen in record.zones.items()]
    for camera, neighbour in record.boundaries_crossed:
        boundary = Wording('From "{camera}" to "{neighbour}"', camera=camera, neighbour=neighbour)
        rows.append((boundary, Wording("crossed with no gap")))
    for wire, tested in (*record.outputs_tested.items(), *record.inputs_tested.items()):
        rows.append((wire, passed if tested else untested))
    yield tag("h2", Wording("What was proven"))
    yield table((Wording("Zone or wire"), Wording("Result")), rows)
    if record.accepted_risks:
        yield tag("p", Wording("Accepted risks: {risks}", risks=", ".join(record.accepted_risks)))


def _signature(record: SignOffRecord) -> Iterator[Part]:
    if record.notes:
        yield tag("h2", Wording("Notes"))
        yield tag("p", record.notes, class_="written")
    yield tag("p", Wording("Signed off by {by}. Signature:", by=record.by), class_="signature")
