"""The colour camera, the mono pair and stereo depth, as one unit that looks at a scene."""

import math
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.cameras.oak.hardware import opencv_matrix
from handtracker.cameras.oak.library import dai, library_now
from handtracker.cameras.oak.plan import matching_s
from handtracker.frames import Intrinsics, Picture
from handtracker.simulation.oak import costs
from handtracker.simulation.oak.chip import Chip
from handtracker.simulation.oak.graph import NodeSpec, NotModelledError, Output
from handtracker.simulation.oak.messages import ImgFrame
from handtracker.simulation.oak.products import Product
from handtracker.simulation.oak.timeline import Unit

Size = tuple[int, int]

SENSOR_MODES = {  # by depthai's names, each with its size and the sensors that have it
    "THE_1080_P": ((1920, 1080), ("IMX378", "IMX214")),
    "THE_4_K": ((3840, 2160), ("IMX378", "IMX214")),
    "THE_1200_P": ((1920, 1200), ("AR0234",)),
    "THE_800_P": ((1280, 800), ("OV9282", "OV9782")),
    "THE_720_P": ((1280, 720), ("OV9282", "OV9782")),
    "THE_400_P": ((640, 400), ("OV9282", "OV7251")),
}
MAX_STEREO_WIDTH_PX = 1280
NO_DEPTH_SIZE_PX = (64, 36)  # as cheap as possible
# Accepted, though a rendered scene is always sharp and well lit.
CAMERA_SETTINGS = (
    *("boardSocket", "fps", "resolution"),
    *(f"initialControl.{name}" for name in ("cmdMask", "lensPosition", "aeMaxExposureTimeUs")),
    "initialControl.antiBandingMode",
)
COLOUR_SETTINGS = (
    *("videoWidth", "videoHeight", "previewWidth", "previewHeight"),
    *("ispScale", "interleaved"),
)
STEREO_SETTINGS = (
    *("depthAlignCamera", "outWidth", "outHeight"),
    *("initialConfig.costMatching.confidenceThreshold", "initialConfig.postProcessing.median"),
    *(f"initialConfig.algorithmControl.enable{name}" for name in ("Subpixel", "Extended")),
    "initialConfig.algorithmControl.enableLeftRightCheck",
)


class SceneRenderer(Protocol):
    def render(self, time_s: float) -> Any:
        """Return an object with an `image` and a `depth_mm`, in the sizes that were asked for."""


class Sensors:
    def __init__(
        self,
        specs: list[NodeSpec],
        product: Product,
        open_scene: Callable[[Size, Size], SceneRenderer],
        chip: Chip,
    ) -> None:
        cameras = [spec for spec in specs if spec.kind.endswith("Camera")]
        stereo = next((spec for spec in specs if spec.kind == "StereoDepth"), None)
        eyes = [camera for camera in cameras if {"out", "isp"} & set(camera.outputs)]
        colours = [camera for camera in cameras if "video" in camera.outputs]
        unused = [camera for camera in cameras if not camera.outputs]
        if len(colours) != 1 or len(eyes) != (2 if stereo else 0) or unused:
            raise NotModelledError("cameras other than one colour camera and one stereo pair")
        [colour] = colours
        self.fps = colour.properties["fps"]
        for camera in cameras:
            self._check_camera(camera, product)
        self._view_px, self._size_px = _colour_sizes(colour)
        self._outputs: list[tuple[Output, str]] = []
        for port, kind, pool in (("preview", "BGR888p", "Preview"), ("video", "NV12", "Video")):
            colour.outputs[port].pool_size = colour.properties.get(f"numFramesPool{pool}", 4)
            self._outputs.append((colour.outputs[port], kind))
        self._depth = _depth_output(stereo, colour, product) if stereo else Output()
        depth_size_px = NO_DEPTH_SIZE_PX
        if stereo:
            depth_size_px = stereo.properties["outWidth"], stereo.properties["outHeight"]
        self._scene = open_scene(self._view_px, depth_size_px)
        self._seen: Any = None
        self._chip, self._matcher = chip, Unit()
        exposure_us = colour.properties["initialControl"].get("aeMaxExposureTimeUs")
        self._exposure_s = min(exposure_us / 1e6 if exposure_us else math.inf, 1 / self.fps)
        self._exposure_s = product.exposure_s or self._exposure_s
        self._colour_s = costs.readout_s(math.prod(_sensor_mode(colour)[0]))
        self._eyes_s, self._stereo_s = _stereo_times_s(stereo, eyes) if stereo else (0.0, 0.0)
        self._bend = _bend(self._view_px, product.distortion) if product.distortion else None

    def expose(self, sequence: int, time_s: float, opened_s: float) -> None:
        """Take a frame. As on a real camera, its stamp is the time at which the shutter closes."""
        closed_s = opened_s + self._exposure_s if self._chip.timeline else opened_s
        stamp = library_now() + timedelta(seconds=closed_s - time.monotonic())
        if not self._chip.frozen:
            self._seen = self._scene.render(time_s)
        (width, height), (view_width, view_height) = self._size_px, self._view_px
        left, top = (view_width - width) // 2, (view_height - height) // 2
        view = self._seen.image
        if self._bend:
            view = cv2.remap(view, *self._bend, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        picture = view[top : top + height, left : left + width]
        self._chip.at(
            closed_s + self._colour_s, partial(self._send_picture, sequence, picture, stamp)
        )
        read_s = closed_s + self._eyes_s
        if not self._chip.timeline or self._matcher.free_s < read_s + 1 / self.fps:
            depth = ImgFrame(sequence, self._seen.depth_mm, "RAW16", stamp)
            self._chip.at(
                self._matcher.book(read_s, self._stereo_s), partial(self._send_depth, depth)
            )

    def _send_picture(self, sequence: int, picture: Picture, stamp: timedelta) -> None:
        """Send the picture, unless a blocking link is full or a pool is empty."""
        if all(output.can_send() for output, _ in self._outputs):
            for output, kind in self._outputs:
                output.send(ImgFrame(sequence, picture, kind, stamp, self._exposure_s))

    def _send_depth(self, depth: ImgFrame) -> None:
        if self._depth.can_send():
            self._depth.send(depth)

    def _check_camera(self, camera: NodeSpec, product: Product) -> None:
        if camera.kind == "MonoCamera":
            camera.allow_ports("out")
            camera.allow_changes(*CAMERA_SETTINGS)
        else:
            camera.allow_ports("preview", "video", "isp")
            camera.allow_changes(*CAMERA_SETTINGS, *COLOUR_SETTINGS)
        socket = camera.properties["boardSocket"]
        sensor = product.sensors().get(dai.CameraBoardSocket(socket))
        if sensor is None:
            raise RuntimeError(f"Camera not detected on socket: {socket}")
        if sensor not in _sensor_mode(camera)[1]:
            raise NotModelledError(f"the mode to which the firmware turns an {sensor} instead")
        if camera.properties["fps"] != self.fps:
            raise NotModelledError("cameras at different frame rates")


def _bend(view_px: Size, distortion: tuple[float, ...]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return, for each pixel behind this lens, its x and y in a picture without distortion."""
    matrix = opencv_matrix(Intrinsics.of_oak(*view_px))
    pixels = np.indices(view_px, np.float32).T
    places = cv2.undistortPoints(pixels.reshape(-1, 1, 2), matrix, np.array(distortion), P=matrix)
    x, y = np.moveaxis(places.reshape(pixels.shape), -1, 0).copy()
    return x, y


def _sensor_mode(camera: NodeSpec) -> tuple[Size, tuple[str, ...]]:
    modes = getattr(dai, f"{camera.kind}Properties").SensorResolution
    name = modes(camera.properties["resolution"]).name
    if name not in SENSOR_MODES:
        raise NotModelledError(f"the sensor mode {name}")
    return SENSOR_MODES[name]


def _scaled_px(camera: NodeSpec) -> Size:
    (width, height), scale = _sensor_mode(camera)[0], camera.properties.get("ispScale", {})
    return (
        width * (scale.get("horizNumerator") or 1) // (scale.get("horizDenominator") or 1),
        height * (scale.get("vertNumerator") or 1) // (scale.get("vertDenominator") or 1),
    )


def _stereo_times_s(stereo: NodeSpec, eyes: list[NodeSpec]) -> tuple[float, float]:
    """Return the times to read the stereo pair out, and to match it."""
    size_px, other_px = map(_scaled_px, eyes)
    if size_px != other_px or size_px[0] > MAX_STEREO_WIDTH_PX or size_px[0] % 16:
        raise RuntimeError("StereoDepth | Unsupported input size")
    extended = stereo.properties["initialConfig"]["algorithmControl"]["enableExtended"]
    readout_s = costs.readout_s(math.prod(_sensor_mode(eyes[0])[0]))
    return readout_s, matching_s(math.prod(size_px), extended)


def _colour_sizes(colour: NodeSpec) -> tuple[Size, Size]:
    """Return the sizes of the scaled 16:9 view, and of the middle part that is output."""
    settings, (width, _) = colour.properties, _scaled_px(colour)
    view_px = width, width * 9 // 16
    video_px = settings["videoWidth"], settings["videoHeight"]
    if not (0 < video_px[0] <= view_px[0] and 0 < video_px[1] <= view_px[1]):
        raise NotModelledError("a video size that is not set, or does not fit the scaled view")
    preview_px = settings["previewWidth"], settings["previewHeight"]
    if "preview" in colour.outputs and (settings["interleaved"] or preview_px != video_px):
        raise NotModelledError("a preview that is interleaved, or not of the video's size")
    return view_px, video_px


def _depth_output(stereo: NodeSpec, colour: NodeSpec, product: Product) -> Output:
    stereo.allow_ports("left", "right", "depth")
    stereo.allow_changes(*STEREO_SETTINGS)
    settings = stereo.properties
    if not product.calibrated:
        raise RuntimeError("StereoDepth | Camera calibration data is empty")
    control = settings["initialConfig"]["algorithmControl"]
    socket = colour.properties["boardSocket"]
    aligned = settings["depthAlignCamera"] == socket and control["enableLeftRightCheck"]
    if not (aligned and control["enableSubpixel"] and settings["outWidth"]):
        raise NotModelledError("depth other than subpixel, aligned to colour, at a set size")
    if settings["outWidth"] % 16:
        raise RuntimeError("Disparity/depth width must be multiple of 16")
    stereo.outputs["depth"].pool_size = settings["numFramesPool"]
    return stereo.outputs["depth"]
