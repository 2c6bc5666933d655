"""`handtracker track` on real photos and clips."""

import json
import subprocess
import sys
from collections import Counter

import cv2
import numpy as np
import pytest

import handtracker
from handtracker.cli.main import main


def track(capsys, *arguments):
    assert main(["track", *map(str, arguments)]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def score(data, *arguments):
    command = [sys.executable, data.parent / "tools" / "score.py", data, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.timeout(600)
def test_photos_score_above_their_floors(data, capsys, tmp_path):
    records = track(capsys, "-g", *score(data, "--list", "photos").splitlines())
    results = tmp_path / "results.jsonl"
    results.write_text("\n".join(map(json.dumps, records)))
    groups = json.loads(score(data, results, "--json"))
    total = sum(map(Counter, groups.values()), Counter())
    gloved = groups["gloves/worn"]["found"] + groups["gloves/workers_far"]["found"]
    assert total["found"] - gloved >= 177
    assert gloved >= 25
    assert total["named"] >= 103
    assert total["extra"] <= 2
    assert total["error"] / total["measured"] <= 0.02
    [pair] = [record for record in records if record["source"].endswith("left_hands.jpg")]
    assert [hand["handedness"] for hand in pair["hands"]] == ["left", "left"]


def test_no_hand_is_found_where_there_is_none(data, capsys):
    """google-ai-edge/mediapipe#2096"""
    records = track(capsys, *score(data, "--list", "no_hands").splitlines())
    assert len(records) > 400
    assert not any(record["hands"] for record in records)


def test_hands_are_kept_in_a_fifth_of_the_light(data):
    clip, counts = cv2.VideoCapture(str(data / "video/sam2/02_cups.mp4")), np.zeros(2)
    with handtracker.HandTracker() as bright, handtracker.HandTracker() as dim:
        while (picture := clip.read()[1]) is not None:
            counts += len(bright.process(picture)), len(dim.process(picture // 5))
    assert counts[1] >= 0.8 * counts[0] > 380


def test_one_hand_keeps_one_id_through_a_clip(data, capsys):
    records = track(capsys, "-s", data / "video/tfjs/asl_hand.25fps.mp4")
    assert [[hand["id"] for hand in record["hands"]] for record in records] == [[1]] * 325
    assert [records[-1][key] for key in ("frame", "time_s", "mode")] == [324, 12.96, "cpu"]


def test_the_body_leads_to_far_hands(data, capsys):
    clip = data / "video/tfjs/pose_1.mp4"
    records = track(capsys, "-bpf", "group", "-ah", "--frames", 60, clip)
    assert sum(bool(record["hands"]) for record in records) >= 30
    raised = track(capsys, "-bpf", "right", "--frames", 60, clip)
    assert not raised[0]["hands"]
    [hand] = raised[-1]["hands"]
    assert hand["handedness"] == "right"
    assert hand["landmarks"][0][0] < 288  # the dancer faces us


def test_a_real_depth_frame_gives_a_plausible_hand(data):
    [frame] = handtracker.stream(data / "rgbd/keypointfusion", max_hands=1)
    [hand] = frame.hands
    assert hand.xyz_from == "depth"
    assert 70 < np.linalg.norm(hand.xyz_mm[9] - hand.xyz_mm[0]) < 125
    assert np.ptp(hand.xyz_mm[:, 2]) < 150


def test_thumb_and_index_finger_touching_is_a_pinch(data, capsys):
    labels = json.loads((data / "gestures/labels.json").read_text())
    nines = [name for name, entry in labels.items() if entry["hands"][0].get("gesture") == "asl_9"]
    records = track(capsys, "-s", *(data / "gestures" / name for name in nines))
    pinches = [hand for r in records for hand in r["hands"] if hand["gesture"] == "PINCH"]
    assert len(pinches) >= 0.8 * len(nines) > 0
    assert all(hand["pinch_mm"] < 30 for hand in pinches)


def test_a_fast_hand_keeps_its_id_and_side_across_short_gaps(data, capsys):
    records = track(capsys, *data.glob("video/*/asl_thanks*"))
    seen = {(hand["id"], hand["handedness"]) for record in records for hand in record["hands"]}
    assert sorted(side for _, side in seen) == ["left", "right"]
