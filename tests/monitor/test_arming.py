import re
import shutil

import pytest

from handtracker.errors import ConfigError
from handtracker.inference.catalogue import BLOBS_DIR
from handtracker.monitor import Monitor
from handtracker.settings import CameraSettings
from handtracker.station.loading import load_station
from tests.support.monitor import HANDS_ONLY, PRESS, write_config

RELAY = '[[outputs]]\nsignal = "permit"\ndriver = "serial_relay"\nport = "COM3"\n'


@pytest.mark.parametrize(
    ("tables", "taught", "message"),
    [
        ("", True, "no stop zone"),
        (PRESS + 'level = "warning"\n' + RELAY, True, "no stop zone"),
        (PRESS + "colour = 3", True, "colour"),
        (PRESS, False, "handtracker teach .* -i sim:bench"),
        (HANDS_ONLY, False, r'accept = \["hands_only"\]'),
        (PRESS + RELAY, True, r'accept = \["no_heartbeat"\]'),
    ],
)
def test_it_refuses_to_arm(tmp_path, tables, taught, message):
    with pytest.raises(ConfigError, match=message):
        Monitor(write_config(tmp_path, tables, taught), "sim:bench")


def test_it_refuses_a_scene_that_cannot_resolve_the_smallest_object(tmp_path):
    with pytest.raises(ConfigError, match="min_object_mm"):
        Monitor(write_config(tmp_path, min_object_mm=2), "sim:bench")


def test_the_line_that_a_refusal_gives_is_the_one_that_arms(tmp_path):
    path = write_config(tmp_path, HANDS_ONLY + RELAY, taught=False)
    with pytest.raises(ConfigError) as refusal:
        load_station(path, "0")
    line = re.search("accept = .*", str(refusal.value))[0]
    path.write_text(path.read_text().replace("[safety]", f"[safety]\n{line}"))
    assert len(load_station(path, "0").config.safety.accept) == 2


@pytest.mark.parametrize(
    "options",
    [{"palms_only": True}, {"body_focus": "right"}, {"min_score": 0.9}, {"source": "rgb_laconic"}],
)
def test_it_refuses_a_tracker_that_sees_too_little(tmp_path, options):
    with pytest.raises(ConfigError, match="Leave it out"):
        load_station(write_config(tmp_path), CameraSettings.from_options(**options))


def test_a_square_picture_must_be_in_the_config_as_it_moves_the_zones(tmp_path):
    path = write_config(tmp_path, HANDS_ONLY, taught=False, accept=["hands_only"])
    checksum, square = (
        load_station(path, "0").config.checksum,
        CameraSettings(source="0", square=True),
    )
    with pytest.raises(ConfigError, match="Leave out -c"):
        load_station(path, square)
    path.write_text(path.read_text() + "[camera]\nsquare = true\n")
    assert load_station(path, square).config.checksum != checksum


def test_it_takes_our_blobs_but_no_foreign_one(tmp_path):
    config, blob = write_config(tmp_path), tmp_path / "landmark_full.blob"
    shutil.copy(BLOBS_DIR / blob.name, blob)
    choices = [{"lm_model": str(blob)}, {"models_dir": tmp_path}]
    for options in choices:
        assert load_station(config, CameraSettings.from_options(**options))
    content = bytearray(blob.read_bytes())
    content[len(content) // 2] ^= 1
    blob.write_bytes(content)
    for options in choices:
        with pytest.raises(ConfigError, match="unverified"):
            load_station(config, CameraSettings.from_options(**options))


@pytest.mark.parametrize(
    ("signals", "accept", "guarded"),
    [
        ((), [], False),
        (("muting_a", "muting_b"), [], True),
        (("muting_a", "muting_b"), ["hand_during_muting"], False),
    ],
)
def test_the_tracker_takes_no_shortcut_in_a_zone_that_can_be_muted(
    tmp_path, signals, accept, guarded
):
    inputs = "".join(
        f'[[inputs]]\nsignal = "{signal}"\ndriver = "gpiozero"\npin = {pin}\n'
        for pin, signal in enumerate(signals, 20)
    )
    config = write_config(tmp_path, PRESS + inputs, accept=accept)
    tracker = load_station(config, CameraSettings()).cameras[""].settings.tracker
    assert (len(tracker.guarded_zones), tracker.max_hands) == (guarded, 4 + guarded)


def test_the_tracker_is_told_of_zones_and_poses(tmp_path):
    tables = HANDS_ONLY + "[[zones]]\nname = 'feed'\nheight_mm = 100\n"
    tables += "outline_mm = [[0, 0], [90, 0], [90, 90]]\n[poses]\nGUN = '11000'\n"
    config = write_config(tmp_path, tables, accept=["hands_only"])
    tracker = load_station(config, CameraSettings()).cameras[""].settings.tracker
    assert tracker.guarded_zones == (((0.35, 0.3), (0.65, 0.3), (0.65, 0.7), (0.35, 0.7)),)
    assert all(0.49 < x < 0.6 and 0.49 < y < 0.7 for x, y in tracker.zones[1])
    assert tracker.poses == {"GUN": "11000"}
