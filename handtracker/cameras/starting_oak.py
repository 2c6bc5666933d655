"""Starts an OAK, real or simulated, in the mode that the settings allow."""

from __future__ import annotations

import statistics
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from handtracker.cameras.camera import CameraParts, Tracker
from handtracker.cameras.oak import notices, versions
from handtracker.cameras.oak.blobs import Blob, load_blob
from handtracker.cameras.oak.captures import OakSource
from handtracker.cameras.oak.connection import open_device
from handtracker.cameras.oak.hardware import Hardware, probe
from handtracker.cameras.oak.library import dai
from handtracker.cameras.oak.link import Link
from handtracker.cameras.oak.pipeline import build_pipeline
from handtracker.cameras.oak.plan import plan_capture, plan_networks, plan_stereo
from handtracker.cameras.oak.trackers import EdgeTracker, HostTracker
from handtracker.cameras.sources import Source
from handtracker.cameras.sources.names import default_mode, is_laconic
from handtracker.errors import InputError, ModelError, NoCameraError
from handtracker.frames import Mode
from handtracker.inference.networks import Networks
from handtracker.inference.selfcheck import KNOWN_PICTURE
from handtracker.settings import MODEL_SIZES, CameraSettings, ModeChoice, TrackerSettings
from handtracker.tracking.provider import open_networks
from handtracker.tracking.tracker import HandTracker
from handtracker.wording import Wording

if TYPE_CHECKING:
    from handtracker.simulation.oak import SimulatedOak
    from handtracker.simulation.scenes import Scene


TIMING_ROUNDS = 3
CPU_HANDICAP = 1.25  # the computer must also judge depth, which matters more


def simulate(
    name: str, settings: CameraSettings, first_frame_at_s: float | None, skip: int
) -> SimulatedOak:
    from handtracker.simulation.oak import SimulatedOak, split_name
    from handtracker.simulation.scenes import open_scene
    from handtracker.simulation.scenes.stereo import Optics

    scene, product = split_name(name)

    def look(size_px: tuple[int, int], depth_size_px: tuple[int, int]) -> Scene:
        optics = Optics()
        if settings.depth and product.eye_sensor:
            stereo = plan_stereo(settings, probe(simulator))  # type: ignore[arg-type]
            focal_px = optics.focal_px * (2 if stereo.setup.stereo_resolution == "800p" else 1)
            reach_px = optics.max_disparity_px // (1 if stereo.extended else 2)
            optics = Optics(focal_px, product.baseline_mm, reach_px)
        return open_scene(
            scene,
            size_px,
            depth_size_px,
            empty=settings.empty_scene,
            machine_runs=settings.machine_runs,
            wires=settings.sim_wires,
            optics=optics,
            rod=settings.sim_rod,
        )

    tracker = settings.tracker
    own_blobs = [Path(name) for name in (tracker.lm_model, tracker.palm_model)]
    simulator = SimulatedOak(
        look,
        product,
        real_time=settings.real_time,
        faults=settings.sim_faults,
        first_frame_at_s=first_frame_at_s,
        skip=skip,
        blob_folders=[tracker.models_dir, *(path.parent for path in own_blobs if path.suffix)],
    )
    return simulator


def open_oak(
    settings: CameraSettings,
    source: Source | None,
    simulator: SimulatedOak | None,
    resources: ExitStack,
) -> CameraParts:
    """Start the OAK. Given a `source`, the OAK only runs the networks on that source's pictures."""
    if not hasattr(dai.node, "XLinkOut"):
        raise InputError(f"depthai {dai.__version__} cannot run this: {versions.INSTALL_PINNED}")
    try:
        link = _connect(settings, simulator)
    except NoCameraError as error:
        if source is None or settings.device:
            raise
        raise NoCameraError(
            "No OAK is attached to run the networks: plug one in, "
            "or leave out --oak and any .blob model."
        ) from error
    resources.callback(link.close)
    settings = replace(settings, real_time=link.live)
    with link.translating_errors():
        hardware = probe(link.device)
    mode, blobs, warnings = _fit_mode(settings, hardware)
    send_picture = not (is_laconic(settings.source) and mode == "edge")
    capture = None if source else plan_capture(settings, hardware, send_picture)
    networks = plan_networks(*blobs, settings, capture) if blobs else None
    projector_percent = capture.projector_percent if capture else 0
    link.start(build_pipeline(capture, networks, settings), projector_percent / 100)

    tracker: Tracker | None = None
    if capture:
        on_edge = bool(networks and networks.on_edge)
        source = OakSource(link, settings.source, capture, hardware, keep_captures=on_edge)
        if link.live and hardware.on_network and not settings.slow_network:
            source.check_network()
        if networks and on_edge:
            tracker = EdgeTracker(link, networks, settings, source)
    assert source
    choice = None
    if networks and not networks.on_edge:
        tracker = host_tracker = HostTracker(link, networks, settings, source.info.live)
        if capture and link.live and _may_choose_mode(settings):
            choice = _choose_mode(host_tracker.networks, settings.tracker)
            mode = choice.mode
    if mode == "cpu" and settings.track_hands:
        tracker = HandTracker(settings.tracker, live=source.info.live)
    return CameraParts(
        source=source,
        tracker=tracker,
        mode=mode,
        choice=choice,
        warnings=warnings,
        link=link,
        hardware=hardware,
    )


def _connect(settings: CameraSettings, simulator: SimulatedOak | None) -> Link:
    if simulator:
        return Link(simulator, live=simulator.real_time, simulated=True)
    return Link(open_device(settings.device, settings.search_network), live=True, simulated=False)


def _fit_mode(
    settings: CameraSettings, hardware: Hardware
) -> tuple[Mode, tuple[Blob, Blob] | None, list[str]]:
    """Return the mode to use, its palm and landmark blobs, and any warnings for the user."""
    tracker, warnings = settings.tracker, []
    mode = settings.mode or default_mode(settings.source)
    if not settings.track_hands:
        return "cpu", None, []
    if mode == "edge" and tracker.body_focus:
        mode = "host"
        warnings.append(notices.BODY_FOCUS_ON_HOST)
    if mode == "edge" and hardware.distortion:
        mode = "host"
        warnings.append(notices.WIDE_LENS_ON_HOST)
    blobs = None
    if mode != "cpu":
        blobs = _load_blobs(tracker, mode)
        if mode == "edge" and blobs[0].kind != "edge_palm":
            mode = "host"
            warnings.append(Wording(notices.NO_EDGE_DECODER, name=blobs[0].path.name))
        unverified = [blob.path.name for blob in blobs if not blob.verified]
        warnings += [Wording(notices.UNVERIFIED_BLOB, name=name) for name in unverified]
    if mode == "edge" and settings.max_crop_px is None:
        warnings.append(notices.NO_CROP_LIMIT)
    if mode != "edge" and is_laconic(settings.source):
        warnings.append(notices.PICTURE_NEEDED)
    return mode, blobs, warnings


def _load_blobs(tracker: TrackerSettings, mode: Mode) -> tuple[Blob, Blob]:
    palm_name, landmark_name = tracker.palm_model, tracker.lm_model
    if palm_name in MODEL_SIZES:
        palm_name = f"palm_{palm_name}_edge" if mode == "edge" else f"palm_{palm_name}"
    if landmark_name in MODEL_SIZES:
        landmark_name = f"landmark_{landmark_name}"
    palm = load_blob(palm_name, tracker.models_dir, None if mode == "edge" else "palm")
    if palm.kind == "landmark":
        raise ModelError(f"{palm.path} is a blob of kind landmark: give a palm blob here.")
    return palm, load_blob(landmark_name, tracker.models_dir, "landmark")


def _may_choose_mode(settings: CameraSettings) -> bool:
    """Say whether the mode is ours to choose: the user gave neither a mode nor a blob."""
    tracker = settings.tracker
    ours = {tracker.lm_model, tracker.palm_model} <= {*MODEL_SIZES} and not tracker.models_dir
    return ours and settings.mode is None


def _choose_mode(on_oak: Networks, settings: TrackerSettings) -> ModeChoice:
    """Choose between host and CPU mode, by timing the networks on the OAK and on this computer.

    Edge mode is never chosen. It runs the same networks on the same chip as host mode, searches
    less, and is the one that can crash the firmware.
    """
    # A busy computer reads the OAK's answers late, so only the best time shows the camera's speed.
    oak_ms = min(_times_ms(on_oak))
    with closing(open_networks(settings)) as here:
        cpu_ms = statistics.median(_times_ms(here))
    return ModeChoice(
        "cpu" if CPU_HANDICAP * cpu_ms < oak_ms else "host", round(oak_ms), round(cpu_ms)
    )


def _times_ms(networks: Networks) -> list[float]:
    """Time the work of a usual frame, one search and two hands, a few times."""
    picture = cv2.imdecode(np.fromfile(KNOWN_PICTURE, np.uint8), cv2.IMREAD_COLOR)
    assert picture is not None
    palm, hand, _ = (cv2.resize(picture, (side_px, side_px)) for side_px in networks.input_px)
    times_ms = []
    for _ in range(TIMING_ROUNDS):
        started_s = time.perf_counter()
        networks.run([palm], [hand, hand])
        times_ms.append(1000 * (time.perf_counter() - started_s))
    return times_ms
