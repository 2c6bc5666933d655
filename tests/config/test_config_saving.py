import errno
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handtracker.config import Config, Zone, load_config, merge, parse_config, revise, save_config
from handtracker.errors import ConfigError

FIXTURE = Path(__file__).parents[1] / "fixtures" / "v1" / "config.toml"
TEXT = FIXTURE.read_text(encoding="utf-8")
CONFIG = parse_config(TEXT)
NEW_ZONE = Zone(name='new "]] #', polygon=[[0, 0], [1, 0], [1, 1]])
COMMENTS = {
    "press": "# Between the dies.",
    "警告區": "# Where the operator's sleeves go.",
    "feed": "# Workpieces come in here.",
}


def saved(folder, config, text=TEXT):
    path = folder / "config.toml"
    path.write_bytes(text.encode())
    save_config(path, config)
    assert load_config(path) == config
    assert list(folder.iterdir()) == [path]
    return path.read_bytes().decode()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_what_changed_is_rewritten(tmp_path, newline):
    text = TEXT.replace("\n", newline)
    assert saved(tmp_path, CONFIG, text) == text
    config = revise(CONFIG, safety=revise(CONFIG.safety, machine_stop_ms=90))
    assert saved(tmp_path, config, text) == text.replace("stop_ms = 120", "stop_ms = 90")


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.sampled_from([*CONFIG.zones, NEW_ZONE]), unique=True))
def test_comments_follow_zones_that_are_added_removed_and_reordered(tmp_path_factory, zones):
    text = saved(tmp_path_factory.mktemp("saved"), revise(CONFIG, zones=zones))
    for name, comment in COMMENTS.items():
        kept = any(zone.name == name for zone in zones)
        assert (comment in text) == (f'{comment}\n[[zones]]\nname = "{name}"' in text) == kept
    assert text.startswith("# Every key")
    assert "# measured at full stroke" in text


def test_a_zone_keeps_its_comment_when_it_is_renamed_or_redrawn(tmp_path):
    press, warning, feed = CONFIG.zones
    zones = [
        revise(feed, polygon=NEW_ZONE.polygon),
        revise(press, name="die", near_mm=None),
        warning,
    ]
    text = saved(tmp_path, revise(CONFIG, zones=zones))
    assert f'{COMMENTS["press"]}\n[[zones]]\nname = "die"' in text
    assert f'{COMMENTS["feed"]}\n[[zones]]\nname = "feed"' in text
    assert "# back left" in text


def test_a_new_file_holds_everything_and_tables_can_go(tmp_path):
    save_config(tmp_path / "config.toml", CONFIG)
    assert load_config(tmp_path / "config.toml") == CONFIG
    assert "mqtt" not in saved(tmp_path, Config())
    assert saved(tmp_path, Config(), "") == "version = 1\n"


@pytest.mark.parametrize(
    "text",
    [
        '# mine\nsafety.reset = "auto"\nposes = {A = "00000"}\n',
        '# mine\nzones = [{name = "a", polygon = [[0, 0], [1, 0], [1, 1]]}]\n[metrics]',
        "# mine\n[safety]\nclear_sm = 1\n[diary]\n",
        "[safety]\n# mine\nclear_ms = 1\n\n[[zones]]\n[[outputs]]\n[[zones]]\n",
        "[journal]\npath = '''\n[not a table]'''\n# mine",
    ],
)
def test_other_ways_to_write_toml_can_be_saved_over(tmp_path, text):
    assert "# mine" in saved(tmp_path, CONFIG, text)


def test_a_file_that_is_being_typed_is_not_written_over(tmp_path):
    with pytest.raises(ConfigError, match="line 2"):
        saved(tmp_path, CONFIG, "[safety]\nreset = auto")
    assert (tmp_path / "config.toml").read_text() == "[safety]\nreset = auto"


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(ConfigError, match="No space left"):
        saved(tmp_path, Config())
    assert [load_config(path) for path in tmp_path.iterdir()] == [CONFIG]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX links and permissions")
def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    target, link = tmp_path / "real.toml", tmp_path / "link.toml"
    target.touch(0o600)
    link.symlink_to(target)
    save_config(link, CONFIG)
    assert link.is_symlink()
    assert (target.stat().st_mode & 0o777, load_config(target)) == (0o600, CONFIG)


def test_our_changes_merge_with_those_made_by_hand_meanwhile():
    press, warning, feed = CONFIG.zones
    redrawn, renamed = revise(press, near_mm=500), revise(feed, name="chute")
    ours = revise(CONFIG, zones=[redrawn, renamed], safety=revise(CONFIG.safety, clear_ms=1))
    theirs = revise(
        CONFIG, zones=[*CONFIG.zones, NEW_ZONE], safety=revise(CONFIG.safety, feedback_ms=2)
    )
    merged = merge(CONFIG, ours, theirs)
    assert merged.zones == (redrawn, renamed, NEW_ZONE)
    assert (merged.safety.clear_ms, merged.safety.feedback_ms) == (1, 2)
    theirs = revise(CONFIG, zones=[press, revise(warning, level="stop"), feed])
    assert theirs.zones[1] in merge(CONFIG, ours, theirs).zones
