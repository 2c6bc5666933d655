"""Writes the report, section by section."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from xml.etree.ElementTree import Element

from handtracker.cameras.watchdog.events import TEXTS
from handtracker.config import Config, load_config
from handtracker.config.recipes import station_path
from handtracker.detectors.scene import TaughtScene, scene_path
from handtracker.errors import ConfigError, InputError
from handtracker.history.daily_results import DailyTestResult, read_results
from handtracker.history.journal import Event, journal_path
from handtracker.history.journal.tally import Approach
from handtracker.history.report.changes import ConfigChange, read_changes
from handtracker.history.report.figures import Day, Figures, add_up
from handtracker.history.report.maps import heat_map, sweep_map
from handtracker.history.report.markup import Part, bar, note, save_page, table, tag
from handtracker.history.sign_off import LIMITS, accepted_too_near
from handtracker.safety.causes import Cause, Reason
from handtracker.station.cameras import with_camera_name
from handtracker.wording import Wording, as_wording

MOST_DAYS = 62  # a longer report has a row for each month
MOST_ROWS = 100  # of tests, and of changes
PALE_RED, PALE_BLUE = "#fbd5d6", "#d6e4fb"
NONE = "—"
TIME = Wording("Time")
STOPS, LOST, CYCLES = Wording("Times stopped"), Wording("Time lost"), Wording("Routine cycles")
WATCHED, CAUSE = Wording("Time guarded"), Wording("Cause")
MARKS = {
    "simulation": Wording("SIMULATED: these figures are not of a real machine."),
    "replay": Wording("REPLAY: these figures are of recordings, played during this period."),
}


def write_report(
    config_path: Path,
    target: Path,
    since: datetime,
    until: datetime | None = None,
    language: str = "en",
) -> None:
    """Write the report as HTML. The period is widened to whole hours, as cycles are hourly."""
    config, now = load_config(config_path), datetime.now().astimezone()
    if not (journal := journal_path(config_path, config)).exists():
        raise InputError(
            Wording("There is no journal {path}: run the monitor first.", path=journal)
        )
    if since >= (until or now):
        raise InputError(Wording("The period ends before it begins: choose an earlier start."))
    # The period ends at the last instant of an hour. An end on the full hour adds no further hour.
    instant = timedelta(microseconds=1)
    since = _hour_of(since)
    until = _hour_of((until or now) - instant) + timedelta(hours=1) - instant
    figures, *others = add_up(journal, since, until) or [Figures("camera", since, until)]
    tests = list(read_results(journal, since=since, until=until))
    title = Wording("Safety report: {station}", station=station_path(config_path).stem)
    body = [
        tag("h1", title),
        *_preface(figures, others, since, min(until, now)),
        *(tag("p", words, class_="mark danger") for words in accepted_too_near(config_path)),
        _headline(figures, tests),
        *_stops(figures),
        *_days(figures, config),
        *_reaches(figures, config_path, config),
        *_calls(figures, bool(config.cameras)),
        *_tests(tests, config),
        *_changes(read_changes(journal, since, until)),
        tag("hr"),
        note(as_wording(LIMITS)),
    ]
    save_page(target, title, body, language)


def _preface(
    figures: Figures, others: list[Figures], since: datetime, until: datetime
) -> Iterator[Part]:
    yield note(f"{_when(since)} – {_when(until)} (UTC{until:%z})")
    if figures.origin in MARKS:
        yield tag("p", MARKS[figures.origin], class_="mark")
    if not figures.events:
        yield tag("p", Wording("The journal has no event in this period."), class_="mark")
    if count := sum(other.events for other in others):
        yield note(Wording("Left out: {count} events of simulations and replays.", count=count))


def _headline(figures: Figures, tests: list[tuple[Event, DailyTestResult]]) -> Element:
    total = figures.total
    counting = [r for _, r in tests if r.simulated == (figures.origin != "camera")]
    passed = sum(result.outcome == "passed" for result in counting)
    cards = {
        WATCHED: _duration(total.watched_s),
        CYCLES: f"{total.cycles:,}",
        STOPS: f"{total.stops:,}",
        LOST: _duration(total.lost_s),
        Wording("Worst response"): _ms(total.worst_ms),
        Wording("Tests passed"): f"{passed} / {len(counting)}",
    }
    return tag("div", *(tag("div", k, tag("b", v)) for k, v in cards.items()), class_="cards")


def _stops(figures: Figures) -> Iterator[Part]:
    yield tag("h2", Wording("Stops by cause"))
    yield note(
        Wording(
            "A stop lasts until the permit returns, and is counted under its first cause. "
            "Its time goes to whichever cause keeps the permit off. Start-up, set-up and "
            "routine loading are not stops."
        )
    )
    stops = sorted(figures.stops.items(), key=lambda item: -item[1].lost_s)
    if not stops:
        yield tag("p", Wording("None in this period."))
        return
    most = max(each.by_hour.total() for _, each in stops)
    longest_s = max(each.lost_s for _, each in stops)
    rows = (
        (
            _cause(cause),
            bar(each.by_hour.total() / (most or 1), PALE_RED, f"{each.by_hour.total():,}"),
            bar(each.lost_s / (longest_s or 1), PALE_RED, _duration(each.lost_s)),
            _duration(each.waiting_s),
        )
        for cause, each in stops
    )
    yield table((CAUSE, STOPS, LOST, Wording("Of that, waiting for a reset")), rows, "figures")
    yield tag("h2", Wording("Stops by hour of the day"))
    counts = {
        _cause(cause): [each.by_hour[hour] for hour in range(24)]
        for cause, each in stops
        if each.by_hour
    }
    most_in_an_hour = max((max(row) for row in counts.values()), default=0)
    shaded = [_shaded_row(cause, row, most_in_an_hour) for cause, row in counts.items()]
    sums = [sum(column) for column in zip(*counts.values(), strict=True)]
    shaded.append([tag("td", tag("b", Wording("Total"))), *(str(n or "") for n in sums)])
    yield table((CAUSE, *(f"{hour:02d}" for hour in range(24))), shaded, "hours")


def _shaded_row(words: str, counts: list[int], most: int) -> list[Part]:
    shades = (f"background: rgb(216 35 42 / {0.6 * count / most:.2f})" for count in counts)
    return [words, *(tag("td", str(n or ""), style=s) for n, s in zip(counts, shades, strict=True))]


def _days(figures: Figures, config: Config) -> Iterator[Part]:
    periods: dict[str, Day] = defaultdict(Day)
    for date, day in sorted(figures.days.items()):
        periods[f"{date:%Y-%m}" if len(figures.days) > MOST_DAYS else str(date)] += day
    if not periods:
        return
    yield tag("h2", Wording("Time lost and response times"))
    limit_ms = config.safety.max_frame_age_ms
    yield note(
        Wording(
            "The response runs from a picture's capture to the output. A picture older than "
            "{limit_ms:g} ms stops the machine. Warnings: {warnings:,}. Mutings: {mutings:,}.",
            limit_ms=limit_ms,
            warnings=figures.warnings,
            mutings=figures.mutings,
        )
    )
    longest_s = max(day.lost_s for day in periods.values()) or 1
    slowest_ms = max(limit_ms, figures.total.worst_ms)
    rows: list[tuple[Part, ...]] = []
    for name, day in periods.items():
        median_ms = statistics.median(day.medians_ms or [0])
        share = f" ({day.lost_s / day.watched_s:.1%})" if day.watched_s else ""
        counts = _duration(day.watched_s), f"{day.cycles:,}", f"{day.stops:,}"
        lost = bar(day.lost_s / longest_s, PALE_RED, _duration(day.lost_s), share)
        times = (bar(ms / slowest_ms, PALE_BLUE, _ms(ms)) for ms in (median_ms, day.worst_ms))
        rows.append((name, *counts, lost, *times))
    responses = Wording("Median response"), Wording("Worst response")
    yield table((Wording("Date"), WATCHED, CYCLES, STOPS, LOST, *responses), rows, "figures")


def _reaches(figures: Figures, config_path: Path, config: Config) -> Iterator[Part]:
    yield tag("h2", Wording("Where reaches happen"))
    yield note(Wording("How many reaches covered each place. The zones are those of today."))
    layers = {
        Wording("Reaches that stopped the machine"): figures.reaches,
        Wording("Routine loading"): figures.loadings,
    }
    if not (cameras := sorted({*figures.reaches, *figures.loadings})):
        yield tag("p", Wording("None in this period."))
    for camera in cameras:
        own, scene = Config(), None  # of a camera that the station no longer has
        if camera in config.camera_names:
            own = config.for_camera(camera)
            with suppress(ConfigError):
                scene = TaughtScene.load(scene_path(config_path, camera))
        maps = (
            tag(
                "figure",
                tag("h3", with_camera_name(camera, words)),
                heat_map(grids[camera], own, scene),
            )
            for words, grids in layers.items()
            if camera in grids
        )
        yield tag("div", *maps, class_="pair")


def _calls(figures: Figures, named: bool) -> Iterator[Part]:
    def listed(heading: str, meaning: str, calls: list[Approach]) -> Element:
        head = [TIME, Wording("Distance")]
        if named:
            head.append(Wording("Camera"))
        rows = []
        for call in calls:
            when = datetime.fromtimestamp(call.unix_time_s)
            cells = [f"{when:%Y-%m-%d %H:%M:%S}", f"{call.distance_mm} mm"]
            if named:
                cells.append(call.camera)
            rows.append(cells)
        found = table(head, rows, "figures") if calls else tag("p", Wording("None was measured."))
        return tag("div", tag("h3", heading), note(meaning), found)

    yield tag("h2", Wording("Closest calls"))
    stopped = listed(
        Wording("Reaches that stopped the machine"),
        Wording(
            "The distance from the hazard when the machine stood still. This needs [hazard] "
            "and machine_stop_ms."
        ),
        figures.close_calls,
    )
    missed = listed(
        Wording("Near misses"),
        Wording("From a stop zone, while the machine ran on."),
        figures.near_misses,
    )
    yield tag("div", stopped, missed, class_="pair")


def _tests(tests: list[tuple[Event, DailyTestResult]], config: Config) -> Iterator[Part]:
    yield tag("h2", Wording("Daily tests"))
    if hours := config.safety.test_every_h:
        yield note(Wording("This station demands one every {hours:g} h.", hours=hours))
    if not tests:
        yield tag("p", Wording("None in this period."), class_="bad")
        return
    # However many there are, no failure is left out.
    shown = [
        (event, result)
        for index, (event, result) in enumerate(tests)
        if index < MOST_ROWS or result.outcome != "passed"
    ]
    rows = (
        (
            _when(event.at),
            tag("td", result.words, class_="good" if result.outcome == "passed" else "bad"),
            Wording("SIMULATED") if result.simulated else f"{result.rod_mm:g} mm",
            tag("td", *(sweep_map(zone, rows) for zone, rows in result.maps.items())),
        )
        for event, result in shown
    )
    yield table((TIME, Wording("Result"), Wording("Rod"), Wording("Seen, in green")), rows)
    yield _left_out(len(tests) - len(shown))


def _changes(changes: list[ConfigChange]) -> Iterator[Part]:
    yield tag("h2", Wording("Changes to the config"))
    if not changes:
        yield tag("p", Wording("None in this period."))
        return
    rows = (
        (
            _when(change.at),
            tag("td", *_differences(change)),
            " → ".join(dict.fromkeys(change.checksums)),
        )
        for change in changes[::-1][:MOST_ROWS]
    )
    yield table((Wording("First in force"), Wording("What changed"), Wording("Checksum")), rows)
    yield _left_out(len(changes) - MOST_ROWS)


def _differences(change: ConfigChange) -> Iterator[Element]:
    for key, values in change.keys.items():
        before, after = (value or Wording("not set") for value in values)
        yield tag("div", tag("b", key), " ", before, " → ", after)
    if change.new_scene:
        yield tag("div", Wording("The scene was taught again."))
    elif not change.keys:
        yield tag(
            "div", Wording("Only the checksum is known to differ, as it does after an upgrade.")
        )


def _left_out(count: int) -> Part:
    return note(Wording("Earlier ones, not listed: {count}", count=count)) if count > 0 else None


def _cause(stored: str) -> str:
    if (cause := Cause.parse(stored)) is None:  # written by a later version
        return stored
    crash = TEXTS.get(cause.subject) if cause.reason is Reason.CAMERA_FAILED else None
    words = Wording(cause.reason.text, subject=Wording('"{name}"', name=cause.subject))
    return with_camera_name(cause.camera, as_wording(crash[0]) if crash else words)


def _hour_of(moment: datetime) -> datetime:
    return moment.astimezone().replace(minute=0, second=0, microsecond=0)


def _when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"


def _ms(time_ms: float) -> str:
    return f"{time_ms:.0f} ms" if time_ms else NONE


def _duration(seconds: float) -> str:
    if seconds < 99.5:
        return Wording("{seconds:.0f} s", seconds=seconds)
    if seconds < 99.5 * 60:
        return Wording("{minutes:.0f} min", minutes=seconds / 60)
    return Wording("{hours:,.1f} h", hours=seconds / 3600)
