"""A ball, and the distance around another zone."""

import numpy as np
import pytest

from handtracker.config import parse_config
from handtracker.detectors.depth.assessment import Assessment
from handtracker.detectors.depth.detector import DepthDetector
from handtracker.detectors.hands.contact import ContactFinder
from handtracker.errors import ConfigError
from handtracker.frames import Tracking
from handtracker.geometry.round_zone import place_any_zone
from handtracker.hands import Hand
from handtracker.safety.evidence import Finding
from handtracker.simulation.scenes import HandPose, ball
from tests.support.monitor import bench, taught_scene

DIE = """
[[zones]]
name = "die"
outline_mm = [[-100, -80], [100, -80], [100, 80], [-100, 80]]
height_mm = 100
"""
NEAR = '[[zones]]\nname = "near"\nlevel = "warning"\n'
AT_CAMERA = NEAR + "radius_mm = 600\n"
AT_PLACE = NEAR + "radius_mm = 150\ncentre_mm = [250, 0, 800]\n"
AROUND = NEAR + 'radius_mm = 150\naround = "die"\n' + DIE


@pytest.mark.parametrize("tables", [AT_CAMERA, AT_PLACE, AROUND], ids=["camera", "place", "zone"])
def test_its_rays_and_its_outline_hold_what_is_within_the_distance(tables):
    zones, scene = parse_config(tables).zones, taught_scene()
    zone, lens = place_any_zone(zones[0], zones, scene.intrinsics, scene.bench), scene.lens
    rng = np.random.default_rng(0)
    pixels = rng.uniform((0, 0), (lens.width, lens.height), (5000, 2))
    points_mm = lens.to_camera(pixels, rng.uniform(100, 1200, 5000))
    beyond_mm = zone.from_core_mm(points_mm) - zone.radius_mm
    enters, leaves = (z[tuple(pixels.astype(int).T[::-1])] for z in zone.depth_range_mm(lens))
    by_rays = (enters <= points_mm[:, 2]) & (points_mm[:, 2] <= leaves)
    inside = beyond_mm < -10
    assert inside.sum() > 50 and by_rays[inside].all() and not by_rays[beyond_mm > 10].any()
    assert (zone.at_least_mm(points_mm) <= zone.distance_mm(points_mm) + 1e-6).all()
    seen = pixels[beyond_mm < 0] / (lens.width, lens.height)
    assert np.allclose(seen.min(axis=0), zone.outline.min(axis=0), atol=0.05)
    assert np.allclose(seen.max(axis=0), zone.outline.max(axis=0), atol=0.05)


@pytest.mark.parametrize(
    ("tables", "inside_mm", "outside_mm"),
    [
        (AT_CAMERA, (0, 0, 520), (0, 0, 680)),
        (AT_PLACE, (250, 0, 850), (-200, 0, 850)),
        (AROUND, (200, 0, 900), (400, 0, 900)),
    ],
    ids=["camera", "place", "zone"],
)
def test_a_hand_or_an_object_trips_it_only_within_the_distance(tables, inside_mm, outside_mm):
    config, scene = parse_config(tables), taught_scene()
    assessment, lens = Assessment(config, scene), scene.intrinsics
    for place_mm, expected in ((inside_mm, Finding.OCCUPIED), (outside_mm, Finding.CLEAR)):
        capture = bench().render(1, [ball(place_mm, 60)]).frame()
        assert DepthDetector(assessment).examine(capture, 0).about("near") is expected
        joints_mm = HandPose(place_mm).body().joints_mm
        points = lens.to_picture(joints_mm)
        for source in ("depth", "size"):
            hand = Hand(1, 1, "right", points, points, xyz_mm=joints_mm, xyz_from=source)
            contacts = ContactFinder(config, scene).judge(Tracking(0, 0, 0, lens, True, (hand,)))
            assert ("near" in contacts.occupied) == (expected is Finding.OCCUPIED)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        *(
            (AT_CAMERA.replace("warning", level), 'level must be "warning"')
            for level in ("stop", "slow", "ignore")
        ),
        (AT_CAMERA.replace('level = "warning"', ""), 'level must be "warning"'),
        (AT_CAMERA + "height_mm = 100", "height_mm cannot go with radius_mm"),
        (AT_CAMERA + "centre = [0, 0, 0]", "write centre_mm"),
        (AT_CAMERA + "centre_mm = [0, 0, -900]", "behind the camera"),
        (NEAR + "centre_mm = [0, 0, 900]", "radius_mm is missing"),
        (AT_CAMERA + 'around = "die"', "around must name a zone"),
        (AT_CAMERA + 'around = "near"', "around must name a zone"),
        (
            AROUND + '[[outputs]]\nsignal = "zone"\nzone = "near"\ndriver = "blinka"\npin = "C0"',
            "cannot let a machine run",
        ),
    ],
)
def test_a_round_zone_that_cannot_work_is_refused(tables, message):
    with pytest.raises(ConfigError, match=message):
        parse_config(tables)
