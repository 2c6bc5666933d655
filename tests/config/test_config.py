import re
from pathlib import Path

import numpy as np
import pytest

from handtracker.config import Config, Safety, Window, load_config, parse_config, revise
from handtracker.config.zones import Zone
from handtracker.errors import ConfigError

FIXTURE = Path(__file__).parents[1] / "fixtures" / "v1" / "config.toml"
TEXT = FIXTURE.read_text(encoding="utf-8")
SQUARE = "[[0.35, 0.3], [0.65, 0.3], [0.65, 0.7], [0.35, 0.7]]"


def test_the_version_1_fixture_opens_whole():
    config = load_config(FIXTURE)
    assert config.safety.machine_stop_ms == 120
    assert [zone.name for zone in config.zones] == ["press", "警告區", "feed"]
    assert config.zones[1].outline_mm[2] == (250, 150)
    assert [output.label for output in config.outputs] == [
        "serial_relay port COM3 channel 1",
        "blinka pin C0",
        "gpiozero pin GPIO17",
        "modbus host 127.0.0.1 port 5020 unit 2 address 3",
        "callback function lamp:show",
    ]
    assert [wire.signal for wire in config.inputs] == ["reset", "muting_a", "muting_b", "feedback"]
    assert config.triggers[0].rule().period_ms == 2000
    assert (config.mqtt.station, config.metrics.port, config.journal.max_mb) == (
        "press-1",
        9464,
        50,
    )
    assert config.window.accepts("1234")
    settings = config.camera_settings()
    assert (settings.mode, settings.tracker.max_hands) == ("edge", 3)
    assert settings.tracker.poses == {"PINKY": "?0001"}


def test_the_defaults_are_the_cautious_ones():
    config = parse_config(f'[[zones]]\nname = "a"\npolygon = {SQUARE}')
    assert (config.safety.reset, config.safety.accept) == ("manual", ())
    assert (config.zones[0].level, config.zones[0].detect) == ("stop", "anything")
    assert config.mqtt is config.metrics is None
    assert parse_config("[metrics]").metrics.host == "127.0.0.1"


# The text to replace, its replacement, in which ! marks the line to blame, and what is to be said.
MISTAKES = [
    ("version = 1", "!version = 2\nlaser = 1", "upgrade handtracker"),
    ("clear_ms = 400", "!clear_sm = 400", "safety.clear_sm is not a known key: write clear_ms"),
    ("[journal]", "![diary]", "diary is not a known key: choose from"),
    ('name = "feed"', '!clean = "feed"', "zones[3].clean is not a known key: choose from"),
    ('name = "feed"', "!near_cm = 30", "zones[3].near_cm is not a known key: write near_mm"),
    ('name = "feed"', '!nmae = "feed"', "zones[3].nmae is not a known key: write name"),
    ("keepalive_s = 10", '!"a\\nb" = 1', "mqtt.a\\nb is not"),
    ("clear_ms = 400", "!clear_ms = nan", "clear_ms must be a finite number"),
    ("far_mm = 1100", "!far_mm = inf", "far_mm must be a finite"),
    ("clear_ms = 400", "!clear_ms = true", "must be a number"),
    ("clear_ms = 400", '!clear_ms = "400 ms"', "must be a number"),
    ("clear_ms = 400", "!clear_ms = -1", "greater than or equal to 0"),
    ("clear_ms = 400", "clear_ms = 400\n!clear_ms = 1", "not valid TOML"),
    ("[metrics]", "![safety]", "not valid TOML"),
    ("clear_ms = 400", "!clear_ms = 4,5", "not valid TOML"),
    ('path = "events.sqlite"', '!path = "C:\\logs"', "'single quotes'"),
    ('reset = "manual"', '!reset = "never"', "must be 'manual', 'auto' or 'cycle'"),
    ('accept = ["hands_only"]', '!accept = "hands_only"', "must be a list"),
    ("near_mm = 600", "!near_mm = 1100", "zones[1].near_mm must be less than far_mm"),
    ("height_mm = 80", "height_mm = 80\n!far_mm = 900", "cannot go with height_mm"),
    ('name = "feed"', '!name = "Press"', "zones[3].name is used twice"),
    ('name = "feed"', '!name = " "', "visible text"),
    ('[[zones]]\nname = "feed"', "![[zones]]", "zones[3].name is missing"),
    (SQUARE, "![[0, 0], [1, 1], [1, 0], [0, 0.9]]", "zones[1].polygon crosses itself"),
    (SQUARE, "![[0, 0], [1, 0], [1, 1], [0.5, 0], [0, 1]]", "crosses itself"),
    (SQUARE, "![[0, 0], [0.5, 0.5], [1, 1]]", "encloses no area"),
    (SQUARE, "![[0, 0], [1, 1]]", "has 2 corners"),
    (SQUARE, "![[0, 0], [1, 0], [1, 0], [1, 1]]", "same corner twice"),
    (SQUARE, "![[100, 80], [400, 80], [400, 300]]", "fractions of the picture, from 0 to 1, such"),
    (SQUARE, '!"0.1,0.1,0.9,0.9"', "fractions of the picture, from 0 to 1, such as [[0.2"),
    (SQUARE, "![0.1, 0.1, 0.9, 0.9]", "fractions of the picture"),
    (SQUARE, "![[0, 0], [1, 0], [1, nan]]", "polygon[3][2]"),
    (SQUARE, "![[0, 0], [1, 0], [1]]", "polygon[3][2] is missing"),
    ("outline_mm = [\n    [-250, -150]", "!outline_mm = [\n    [300, 0]", "crosses itself"),
    ("pin = 6", '!pin = "bcm17"', "inputs[2].pin is used twice (gpiozero pin GPIO17)"),
    ('pin = "C1"', '!pin = "c0"', "used twice"),
    ("channel = 1", "channel = 1\n!pin = 4", "is not for serial_relay"),
    ('port = "COM3"', "!port = 3", 'a name such as "COM3"'),
    ("channel = 1", "channel = 1\n!active_low = true", "relay without power"),
    ('signal = "trigger"\ntrigger', 'signal = "permit"\n!trigger', "cannot drive the permit"),
    ('trigger = "call"', '!trigger = "cal"', "not the name of any"),
    ('function = "lamp:show"', '!function = "lamp.py"', '"module:name"'),
    ('signal = "muting_b"', '!signal = "reset"', "inputs[3].signal is used twice"),
    ('gesture = "PINKY"', '!gesture = "WAVE"', "choose one of ONE"),
    ('PINKY = "?0001"', '!PINKY = "001"', "poses.PINKY must be five"),
    ('prefix = "plant/line1"', '!prefix = "plant/#"', "without +, #"),
    ("tls = true\nca", "tls = false\n!ca", "ca_file has no effect without tls"),
]


@pytest.mark.parametrize(("old", "new", "said"), MISTAKES)
def test_a_mistake_is_one_line_with_the_key_and_its_line(old, new, said):
    marked = TEXT.replace(old, new, 1)
    line = marked[: marked.index("!")].count("\n") + 1
    with pytest.raises(ConfigError) as error:
        parse_config(marked.replace("!", ""), "press.toml")
    assert str(error.value).startswith(f"press.toml, line {line}: ")
    assert said in str(error.value)
    assert "\n" not in str(error.value)


def test_muting_needs_both_inputs():
    config = load_config(FIXTURE)
    with pytest.raises(ConfigError, match="needs two inputs"):
        revise(config, inputs=config.inputs[:2])


@pytest.mark.parametrize(
    "corners",
    [
        "[[0, 0], [1, 0], [1, 1], [0, 0]]",
        "[[0, 1], [1, 1], [1, 0], [0.5, 0], [0, 0]]",
        "[[0, 0], [0.3, 0], [0.3, 0.5], [0.6, 0.5], [0.6, 0], [1, 0], [1, 1], [0, 1]]",
    ],
)
def test_closed_reversed_and_concave_polygons_are_fine(corners):
    polygon = parse_config(TEXT.replace(SQUARE, corners)).zones[0].polygon
    assert len(set(polygon)) == len(polygon) >= 3


def test_a_file_as_notepad_saves_it(tmp_path):
    path = tmp_path / "沖床.TOML"
    text = TEXT.replace('"stop"', '"Stop"').replace("\n", "\r\n")
    path.write_bytes(text.encode("utf-8-sig"))
    assert load_config(path) == load_config(FIXTURE)
    path.write_bytes(text.replace("near_mm = 600", "near = 600").encode("utf-8-sig"))
    with pytest.raises(ConfigError, match=f"line {TEXT.splitlines().index('near_mm = 600') + 1}:"):
        load_config(path)


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (TEXT.encode("big5"), "Save it as UTF-8"),
        (TEXT.encode("utf-16"), "Save it as UTF-8"),
        (b"#" * 100_000, "over 64 KB"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
        (None, "Cannot read"),
    ],
    ids=["big5", "utf-16", "huge", "deep", "absent"],
)
def test_what_is_no_config_is_refused(tmp_path, data, said):
    if data:
        (tmp_path / "config.toml").write_bytes(data)
    with pytest.raises(ConfigError, match=said):
        load_config(tmp_path / "config.toml")


def test_the_checksum_follows_meaning_and_not_layout():
    def checksum(old, new):
        assert old in TEXT
        return parse_config(TEXT.replace(old, new)).checksum

    edits = [
        ("clear_ms = 400", "clear_ms = 401"),
        ("0.65, 0.7", "0.65, 0.7001"),
        ("channel = 1", "channel = 2"),
        ('"?0001"', '"00001"'),
        ('[metrics]\nhost = "127.0.0.1"\nport = 9464', ""),
        ('"hands_only"', ""),
    ]
    layouts = [
        ("# Between the dies.", ""),
        ("near_mm = 600", "near_mm=6e2"),
        ('level = "stop"', ""),
        ('"zh_TW"', '"en"'),
    ]
    assert len({checksum(*edit) for edit in [*edits, ("", "")]}) == len(edits) + 1
    assert {checksum(*layout) for layout in layouts} == {checksum("", "")}


def test_the_checksum_covers_defaults_however_they_are_written():
    class LaterSafety(Safety):
        clear_ms: float = 100

    class LaterConfig(Config):
        safety: LaterSafety = LaterSafety()

    assert LaterConfig().checksum != Config().checksum
    assert LaterConfig(safety={"clear_ms": 500}).checksum == Config().checksum
    relay = {"signal": "permit", "driver": "serial_relay", "port": "COM3"}
    assert Config(outputs=[relay]).checksum == Config(outputs=[relay | {"channel": 1}]).checksum


def test_secrets_stay_out_of_the_checksum_and_the_repr():
    one, other = (
        Config(mqtt={"host": "127.0.0.1", "username": "u", "password": word})
        for word in ("secret", "other")
    )
    assert one.checksum == other.checksum
    assert "secret" not in repr(one)


def test_corners_in_pixels_are_refused_as_numpy_numbers_too():
    corners = [list(corner) for corner in np.float32([[0, 0], [640, 0], [640, 360]])]
    with pytest.raises(ValueError, match="less than or equal to 1"):
        Zone(name="die", polygon=corners, near_mm=500, far_mm=900)


def test_a_pin_is_salted_and_can_be_removed():
    window = Window().with_pin("4711")
    assert (window.accepts("4711"), window.accepts("4712")) == (True, False)
    assert window.pin_hash != Window().with_pin("4711").pin_hash
    assert window.with_pin(None).accepts("")


def test_the_manual_names_every_key_and_its_examples_load():
    text = "".join(page.read_text("utf-8") for page in Path(__file__).parents[2].glob("docs/*.md"))
    for table in Config.model_json_schema()["$defs"].values():
        assert [key for key in table["properties"] if f"| `{key}` |" not in text] == []
    examples = re.findall(r"```toml\n(.*?)```", text, re.DOTALL)
    assert len([parse_config(example) for example in examples]) >= 5
