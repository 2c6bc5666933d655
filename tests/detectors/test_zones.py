import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handtracker.config import Zone
from handtracker.errors import ConfigError
from handtracker.frames import Intrinsics
from handtracker.geometry.bench_plane import BenchPlane, fit_bench
from handtracker.geometry.volume import nearest_mm, place_zone
from tests.support.stations import PRESS, Table, box

LENS = Intrinsics.guess(320, 200)
seeded = settings(max_examples=30, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 2**32)


def random_bench(rng):
    up = np.array([*rng.uniform(-0.5, 0.5, 2), -1])
    return BenchPlane((0, 0, rng.uniform(800, 1400)), tuple(up / np.linalg.norm(up)))


def random_volume(rng):
    """A star, often not convex, as either kind of zone."""
    count = rng.integers(4, 9)
    angles = (np.arange(count) + rng.uniform(0, 0.6, count)) * 2 * np.pi / count
    star = np.stack([np.cos(angles), np.sin(angles)], axis=1) * rng.uniform(0.2, 1, (count, 1))
    star = star[:: rng.choice([-1, 1])]
    if rng.random() < 0.5:
        zone = Zone(name="z", polygon=(0.5 + 0.4 * star).tolist(), near_mm=600, far_mm=900)
    else:
        zone = Zone(name="z", outline_mm=(200 * star).tolist(), height_mm=rng.uniform(50, 300))
    return place_zone(zone, LENS, random_bench(rng))


def random_points(rng, count):
    return rng.uniform((-500, -400, 300), (500, 400, 1500), (count, 3))


def fill_of(volume, rng, count):
    """Random points inside a star, and on its faces."""
    rings = [volume.front_mm, volume.back_mm]
    edge = rng.integers(len(rings[0]), size=count)
    along, out, level = np.clip(rng.uniform(-0.3, 1.3, (3, count, 1)), 0, 1)
    rims = [r[edge] + along * (np.roll(r, -1, axis=0)[edge] - r[edge]) for r in rings]
    normal = np.cross(rings[1][1] - rings[1][0], rings[1][2] - rings[1][0])
    back_hub = np.array([0, 0, normal @ rings[1][0] / normal[2]])
    upright = np.allclose(rings[0] - rings[1], rings[0][0] - rings[1][0])
    front_hub = back_hub + rings[0][0] - rings[1][0] if upright else np.array([0, 0, 600])
    front, back = (h + out * (rim - h) for h, rim in zip((front_hub, back_hub), rims, strict=True))
    return front + level * (back - front)


@seeded
@given(seeds)
def test_distance_is_that_to_the_nearest_point_of_the_volume(seed):
    rng = np.random.default_rng(seed)
    volume, points = random_volume(rng), random_points(rng, 20)
    fill = fill_of(volume, rng, 20_000)
    brute_mm = np.linalg.norm(points[:, None] - fill, axis=2).min(axis=1)
    distance_mm = volume.distance_mm(points)
    assert volume.distance_mm(fill[:500]).max() < 1e-3
    assert (distance_mm <= brute_mm + 1e-3).all()
    assert (distance_mm >= brute_mm - 30).all()


@seeded
@given(seeds)
def test_quick_bounds_never_rule_out_the_truth(seed):
    rng = np.random.default_rng(seed)
    volumes, points = [random_volume(rng) for _ in range(3)], random_points(rng, 60)
    for volume in volumes:
        assert (volume.at_least_mm(points) <= volume.distance_mm(points) + 1e-6).all()
        inside = fill_of(volume, rng, 60)
        deep = volume.at_least_mm(inside) < -0.01
        assert volume.may_cross(points, 2 * inside - points)[deep].all()
    outside = points[np.min([v.distance_mm(points) for v in volumes], axis=0) > 0]
    exact_mm = min(volume.distance_mm(outside).min() for volume in volumes)
    assert nearest_mm(outside, volumes) == pytest.approx(exact_mm, abs=0.02)


@seeded
@given(seeds)
def test_what_is_inside_lies_within_its_pixels_depth_range_and_silhouette(seed):
    rng = np.random.default_rng(seed)
    volume = random_volume(rng)
    enters_mm, leaves_mm = volume.depth_range_mm(LENS)
    pixels = rng.integers((320, 200), size=(4000, 2))
    z_mm = rng.uniform(500, 1400, len(pixels))
    inside = volume.distance_mm(LENS.to_camera(pixels + 0.5, z_mm)) == 0
    x, y = pixels[inside].T
    assert (enters_mm[y, x] <= z_mm[inside] + 0.1).all()
    assert (leaves_mm[y, x] >= z_mm[inside] - 0.1).all()
    gaps_px = volume.distance_px(pixels + 0.5)
    assert not gaps_px[inside].any()
    assert not leaves_mm[pixels[gaps_px > 1.5, 1], pixels[gaps_px > 1.5, 0]].any()


@seeded
@given(seeds)
def test_picture_and_bench_convert_both_ways(seed):
    rng = np.random.default_rng(seed)
    bench, pixels = random_bench(rng), rng.uniform((0, 0), (320, 200), (10, 2))
    on_bench = np.insert(bench.under(pixels, LENS), 2, 0, axis=1)
    assert np.allclose(LENS.to_picture(bench.to_camera(on_bench)), pixels)
    assert np.allclose(bench.to_bench(bench.to_camera(on_bench + 7)), on_bench + 7)


def test_bench_axes_follow_the_picture_and_height_rises_towards_the_lens():
    bench = BenchPlane((0, 0, 1000), (0, 0, -1))
    assert bench.to_bench(np.array([30, 40, 900])).tolist() == [30, 40, 100]


@pytest.mark.parametrize("tilt_deg", [0, 25, 45])
def test_the_bench_is_found_among_clutter(tilt_deg):
    table = Table(tilt_deg=tilt_deg)
    bench = fit_bench(table.frame((0, 0, 110, 240, 650), (200, 50, 60, 60, 0)).depth_mm, table.lens)
    assert bench.tilt_deg == pytest.approx(tilt_deg, abs=0.5)
    assert bench.distance_mm == pytest.approx(1000, abs=2)


def test_a_small_bench_is_preferred_to_the_floor_around_it():
    table = Table(distance_mm=1800)
    bench = fit_bench(table.frame((90, 60, 140, 120, 1000)).depth_mm, table.lens)
    assert bench.distance_mm == pytest.approx(1000, abs=2)


def test_a_polygon_is_its_own_outline_and_an_upright_zone_looms_over_its_footprint():
    assert np.allclose(place_zone(Zone(**PRESS), LENS).outline, PRESS["polygon"])
    upright = Zone(name="z", polygon=box(0.6, 0.4, 0.7, 0.6), height_mm=500)
    outline = place_zone(upright, LENS, BenchPlane((0, 0, 1000), (0, 0, -1))).outline
    assert np.allclose(
        [outline.min(axis=0), outline.max(axis=0)], [(0.6, 0.3), (0.9, 0.7)], 0, 0.01
    )


def test_a_height_needs_a_bench():
    with pytest.raises(ConfigError, match="handtracker teach"):
        place_zone(Zone(name="z", outline_mm=box(0, 0, 9, 9), height_mm=50), LENS)
