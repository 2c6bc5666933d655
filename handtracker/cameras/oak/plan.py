"""Fits the requested settings to what this OAK can do."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

from handtracker.cameras.oak import notices
from handtracker.cameras.oak.blobs import Blob
from handtracker.cameras.oak.hardware import OWN_MODES, Hardware
from handtracker.cameras.oak.library import CAN_CAP_EXPOSURE, CAN_EXTEND_SUBPIXEL, dai
from handtracker.cameras.oak.versions import INSTALL_PINNED
from handtracker.errors import InputError, ModelError
from handtracker.settings import CameraSettings, StereoSetup
from handtracker.wording import Wording

SENSOR_MODES = {"full": ("THE_1080_P", (1920, 1080)), "ultra": ("THE_4_K", (3840, 2160))}
DEFAULT_HEIGHT_PX = 648
DEPTH_SIZE_PX = (640, 360)
# Colour sensors have no 400p mode, and are scaled. This width is the nearest that also gives a
# picture that ImageManip can warp.
COLOUR_EYE_WIDTHS_PX = {"400p": 768, "800p": 1280}
DEFAULT_FPS, MIN_FPS = 30, 2
MAX_FPS = {"full": 60, "ultra": 30}
LITE_MAX_FPS = 35
# Luxonis's frame rates for StereoDepth, by the pixels of one camera: with left-right check alone,
# with subpixel too, and with extended disparity too.
STEREO_FPS = {640 * 400: (105, 96, 62), 1280 * 720: (55, 34, 26)}
ALIGNMENT_SHARE = 0.1  # of a frame's time, left for aligning depth: Luxonis gives no figure
MONO_EYE_PIXELS = {"400p": 640 * 400, "800p": 1280 * 800}
# What is left of 480 and of 100 Mbit/s in practice, with room for the crops.
USB2_BYTES_PER_S, SLOW_NETWORK_BYTES_PER_S = 28e6, 10e6
# Of 16 SHAVEs and their memory slices, the cameras take some, and stereo three.
SHAVES, STEREO_SHAVES = 16, 3
CAMERA_SHAVES = {"full": 3, "ultra": 6}
MAX_ISP_NUMERATOR, MAX_ISP_DENOMINATOR = 16, 63
WARP_WIDTH_STEP_PX = 16


@dataclass(frozen=True, kw_only=True)
class StereoPlan:
    """The settings of the stereo pair."""

    setup: StereoSetup
    sensor_mode: str
    isp_scale: Fraction | None
    """The scale of the pictures, if the stereo pair are colour cameras."""
    extended: bool
    eye_pixels: int
    """The number of pixels in each of the two pictures that are matched."""

    @property
    def max_fps(self) -> int:
        """The highest frame rate at which frames do not queue up in the camera."""
        return int((1 - ALIGNMENT_SHARE) / matching_s(self.eye_pixels, self.extended))


@dataclass(frozen=True, kw_only=True)
class CapturePlan:
    """The settings of the OAK's cameras, fitted to what it can do."""

    resolution: str
    sensor_mode: str
    """The sensor's mode, as depthai names it."""
    colour_is_eye: bool
    isp_scale: Fraction
    view_px: tuple[int, int]
    """The sensor's whole width, scaled, and as much of its height as makes 16:9."""
    square: bool
    fps: float
    mains_hz: int
    stereo: StereoPlan | None
    send_picture: bool
    lens_position: int
    on_lite: bool
    warnings: tuple[str, ...] = ()

    @property
    def depth(self) -> bool:
        return self.stereo is not None

    @property
    def projector_percent(self) -> float:
        return (self.stereo.setup.projector_percent or 0) if self.stereo else 0

    @property
    def exposure_s(self) -> float:
        """The longest exposure: one period of the lights' flicker. A hand at 2 m/s smears 20 mm."""
        return 1 / (2 * self.mains_hz if CAN_CAP_EXPOSURE else self.fps)

    @property
    def picture_bytes(self) -> float:
        return 1.5 * math.prod(self.size_px) if self.send_picture else 0  # NV12

    @property
    def depth_bytes(self) -> float:
        return 2 * math.prod(DEPTH_SIZE_PX) if self.depth else 0

    @property
    def size_px(self) -> tuple[int, int]:
        return (self.view_px[1], self.view_px[1]) if self.square else self.view_px


@dataclass(frozen=True, kw_only=True)
class NetworkPlan:
    """The blobs that run on the OAK, and the landmark network's threads."""

    palm: Blob
    landmark: Blob
    landmark_threads: int

    @property
    def on_edge(self) -> bool:
        return self.palm.kind == "edge_palm"


def plan_capture(settings: CameraSettings, hardware: Hardware, send_picture: bool) -> CapturePlan:
    sensor_mode, (sensor_px, _) = _sensor_mode(settings, hardware)
    warnings = []
    stereo = None
    if settings.depth and (reason := why_no_depth(hardware)):
        warnings.append(reason)
    elif settings.depth:
        stereo = plan_stereo(settings, hardware)
    if not (CAN_CAP_EXPOSURE and CAN_EXTEND_SUBPIXEL):
        warnings.append(notices.OLD_FIRMWARE)
    if hardware.has_stereo and not (hardware.stereo_calibrated or CAN_EXTEND_SUBPIXEL):
        warnings.append(notices.NEWER_CAMERA)
    scale = _nearest_scale(settings, sensor_px)
    if hardware.colour_is_eye and stereo and stereo.isp_scale:
        scale = stereo.isp_scale
        if settings.frame_height_px:
            warnings.append(notices.HEIGHT_FOLLOWS_STEREO)
    plan = CapturePlan(
        resolution=settings.resolution,
        sensor_mode=sensor_mode,
        colour_is_eye=hardware.colour_is_eye,
        isp_scale=scale,
        view_px=(int(sensor_px * scale), int(sensor_px * scale * 9 / 16)),
        square=settings.square,
        fps=settings.fps or DEFAULT_FPS,
        mains_hz=settings.mains_hz,
        stereo=stereo,
        send_picture=send_picture,
        lens_position=hardware.lens_position,
        on_lite=hardware.is_lite,
    )
    fps = _frame_rate(plan, settings, hardware, warnings)
    return replace(plan, fps=fps, warnings=tuple(warnings))


def why_no_depth(hardware: Hardware) -> str | None:
    """Return the notice that says why this OAK's depth cannot be used, or None if it can."""
    if not hardware.has_stereo:
        return notices.NO_STEREO
    if not hardware.stereo_calibrated:
        return notices.NO_CALIBRATION
    if not hardware.aligns_to_colour:
        return notices.NO_ALIGNMENT
    return None


def matching_s(pixels: int, extended: bool) -> float:
    """Return the time that the camera takes to match one stereo pair, with subpixel steps.

    Luxonis gives no figure for subpixel and extended disparity together, so their costs are added.
    """
    times_s = []
    for plain_fps, subpixel_fps, extended_fps in STEREO_FPS.values():
        extension_s = 1 / extended_fps - 1 / plain_fps if extended else 0
        times_s.append(1 / subpixel_fps + extension_s)
    (few, many), (few_s, many_s) = STEREO_FPS, times_s
    return few_s + (many_s - few_s) * (pixels - few) / (many - few)


def plan_stereo(settings: CameraSettings, hardware: Hardware) -> StereoPlan:
    # The SR's cameras are 2 cm apart. It needs no extended disparity to see near, but all its
    # pixels to see far.
    short_range = hardware.colour_is_eye
    resolution = settings.stereo_resolution or ("800p" if short_range else "400p")
    if resolution == "800p" and hardware.is_lite:
        raise InputError("The OAK-D Lite's stereo cameras have no 800p: choose 400p.")
    sensor_mode, isp_scale = f"THE_{resolution[:-1]}_P", None
    eye_pixels = MONO_EYE_PIXELS[resolution]
    if hardware.eye_sensor in OWN_MODES:
        sensor_mode, (width_px, height_px) = OWN_MODES[hardware.eye_sensor]
        isp_scale = Fraction(COLOUR_EYE_WIDTHS_PX[resolution], width_px)
        eye_pixels = int(width_px * height_px * isp_scale**2)
    projector_percent = settings.projector_percent if hardware.has_projector else None
    return StereoPlan(
        setup=StereoSetup(
            projector_percent, settings.confidence, resolution, hardware.calibration_hash
        ),
        sensor_mode=sensor_mode,
        isp_scale=isp_scale,
        extended=CAN_EXTEND_SUBPIXEL and not short_range,
        eye_pixels=eye_pixels,
    )


def plan_networks(
    palm: Blob, landmark: Blob, settings: CameraSettings, capture: CapturePlan | None
) -> NetworkPlan:
    """Plan the networks. Each blob must fit into the free SHAVEs, which they use in turn."""
    resolution, depth = (capture.resolution, capture.depth) if capture else ("full", False)
    budget = SHAVES - CAMERA_SHAVES[resolution]
    if depth:
        budget -= STEREO_SHAVES
    for blob in (palm, landmark):
        if blob.shaves > budget:
            raise ModelError(
                f"{blob.path.name} needs {blob.shaves} SHAVEs and this pipeline leaves {budget}: "
                f"build it for {budget // 2}."
            )
    # A Lite is reported to crash with depth and all of its SHAVEs at work.
    fits = 2 * landmark.shaves <= budget and not (capture and depth and capture.on_lite)
    useful = min(settings.tracker.max_hands, settings.tracker.threads) > 1
    return NetworkPlan(palm=palm, landmark=landmark, landmark_threads=2 if fits and useful else 1)


def _sensor_mode(settings: CameraSettings, hardware: Hardware) -> tuple[str, tuple[int, int]]:
    sensor = hardware.colour_sensor
    if settings.resolution not in SENSOR_MODES:
        raise InputError(f"resolution is {settings.resolution!r}: choose full or ultra.")
    if not hardware.has_colour:
        raise InputError(
            f"This OAK has no colour camera that we can use ({', '.join(hardware.sensors)}): "
            "use an OAK-D, Lite, Pro, W, SR, LR or 1."
        )
    if sensor not in OWN_MODES:
        return SENSOR_MODES[settings.resolution]
    if settings.resolution != "full":
        raise InputError(f"This OAK's {sensor} has no 4K: leave out -r {settings.resolution}.")
    if not hasattr(dai.ColorCameraProperties.SensorResolution, OWN_MODES[sensor][0]):
        raise InputError(f"depthai {dai.__version__} cannot run an {sensor}: {INSTALL_PINNED}")
    return OWN_MODES[sensor]


def _nearest_scale(settings: CameraSettings, sensor_px: int) -> Fraction:
    """Return the scale nearest to the wanted height that gives a 16:9 size ImageManip can warp."""
    heights = {}
    for width, height in ((32 * step, 18 * step) for step in range(16, 61)):
        scale = Fraction(width, sensor_px)
        scalable = scale.numerator <= MAX_ISP_NUMERATOR and scale.denominator <= MAX_ISP_DENOMINATOR
        if scalable and scale <= 1 and not (settings.square and height % WARP_WIDTH_STEP_PX):
            heights[scale] = height
    wanted_px = settings.frame_height_px or DEFAULT_HEIGHT_PX
    return min(heights, key=lambda scale: abs(heights[scale] - wanted_px))


def _frame_rate(
    plan: CapturePlan, settings: CameraSettings, hardware: Hardware, warnings: list[str]
) -> float:
    limits = [MAX_FPS[plan.resolution]]
    if hardware.is_lite:
        limits.append(LITE_MAX_FPS)
    if plan.stereo:
        limits.append(plan.stereo.max_fps)
    fps = min(max(plan.fps, MIN_FPS), *limits)
    frame_bytes = plan.picture_bytes + plan.depth_bytes
    for applies, bytes_per_s, notice in (
        (hardware.is_usb2, USB2_BYTES_PER_S, notices.SLOW_USB),
        (settings.slow_network, SLOW_NETWORK_BYTES_PER_S, notices.SLOW_NETWORK),
    ):
        if applies and fps * frame_bytes > bytes_per_s:
            fps = int(bytes_per_s / frame_bytes)
            warnings.append(Wording(notice, fps=fps))
            return fps
    if fps != plan.fps:
        warnings.append(Wording(notices.OTHER_FPS, fps=fps))
    return fps
