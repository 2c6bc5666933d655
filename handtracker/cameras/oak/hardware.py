"""Asks an OAK for its sensors, its link and its calibration."""

import hashlib
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handtracker.cameras.oak.library import COLOUR_SOCKET, LEFT_SOCKET, RIGHT_SOCKET, dai
from handtracker.frames import Intrinsics

LITE_MONO_SENSOR = "OV7251"
# Colour sensors without a 1080p mode: the one that we use instead, by depthai's name and its size.
# They also serve as stereo pairs, in the OAK-D SR and LR.
OWN_MODES = {"OV9782": ("THE_720_P", (1280, 720)), "AR0234": ("THE_1200_P", (1920, 1200))}
# Colour sensors without any of our modes: the firmware would pick one that fits no lens of ours.
UNUSABLE_SENSORS = ("IMX296", "IMX715", "IMX582", "IMX586", "LCM48")
MONO_SENSORS_OF_2_15 = ("OV9282", "OV9281", LITE_MONO_SENSOR)
SLOW_USB_SPEEDS = ("LOW", "FULL", "HIGH")
CALIBRATION_SIZE_PX = (1920, 1080)
MAX_ORDINARY_FOV_DEG = 85


@dataclass(frozen=True)
class Distortion:
    """A wide lens's distortion. It is removed, as the OAK aligns depth to a straight view."""

    coefficients: tuple[float, ...]
    """The distortion coefficients, in OpenCV's order."""
    fisheye: bool = False

    def maps(self, lens: Intrinsics, size_px: tuple[int, int]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the `cv2.remap` maps for the picture's middle. The intrinsics do not change."""
        matrix = opencv_matrix(lens.middle(*size_px))
        model = cv2.fisheye if self.fisheye else cv2
        coefficients = np.array(self.coefficients[:4] if self.fisheye else self.coefficients)
        whole, fraction = model.initUndistortRectifyMap(
            matrix, coefficients, np.eye(3), matrix, size_px, cv2.CV_16SC2
        )
        return whole, fraction


def opencv_matrix(lens: Intrinsics) -> NDArray[Any]:
    """Return OpenCV's camera matrix, which counts from the first pixel's centre, not its corner."""
    return np.array([[lens.fx, 0, lens.cx - 0.5], [0, lens.fy, lens.cy - 0.5], [0, 0, 1]])


@dataclass(frozen=True, kw_only=True)
class Hardware:
    """The sensors, link and calibration of one OAK."""

    device_id: str
    sensors: tuple[str, ...]
    usb_speed: str
    """depthai's name: HIGH is USB 2, SUPER is USB 3, and UNKNOWN is Ethernet."""
    has_colour: bool
    colour_sensor: str = ""
    colour_is_eye: bool = False
    """The picture comes from the right camera of the stereo pair, as there is no other."""
    has_stereo: bool
    eye_sensor: str = ""
    has_projector: bool
    intrinsics: Intrinsics | None
    """The lens of the colour camera. None if the calibration is empty."""
    stereo_calibrated: bool
    aligns_to_colour: bool = True
    """The calibration says where the colour camera is, seen from the right stereo camera."""
    calibration_hash: str | None = None
    """A hash of those parts of the calibration that change depth."""
    lens_position: int
    """The focus at which it was calibrated; 0 for a fixed lens."""
    distortion: Distortion | None = None
    """The distortion of a wide-angle colour lens. An ordinary lens has too little to matter."""

    @property
    def is_lite(self) -> bool:
        return LITE_MONO_SENSOR in self.sensors

    @property
    def is_usb2(self) -> bool:
        return self.usb_speed in SLOW_USB_SPEEDS

    @property
    def on_network(self) -> bool:
        return self.usb_speed == "UNKNOWN"


def probe(device: dai.Device) -> Hardware:
    """Ask a booted device for its sensors, its link and its calibration."""
    sensors, types = device.getCameraSensorNames(), _sensor_types(device)
    has_middle = (
        types.get(COLOUR_SOCKET) == "COLOR" and sensors[COLOUR_SOCKET] not in UNUSABLE_SENSORS
    )
    colour_is_eye = not has_middle and sensors.get(RIGHT_SOCKET) in OWN_MODES
    socket = RIGHT_SOCKET if colour_is_eye else COLOUR_SOCKET
    intrinsics, distortion, lens_position = None, None, 0
    stereo_calibrated, aligns_to_colour, calibration_hash = False, False, None
    try:
        calibration = device.readCalibration2()
        matrix = calibration.getCameraIntrinsics(socket, *CALIBRATION_SIZE_PX)
        (fx, _, cx), (_, fy, cy), _ = matrix
        intrinsics = Intrinsics(fx, fy, cx, cy, *CALIBRATION_SIZE_PX)
        distortion = _distortion(calibration, socket)
        lens_position = calibration.getLensPosition(socket)
        stereo_calibrated = calibration.getBaselineDistance() > 0
        calibration_hash = _hash_of(calibration)
        aligns_to_colour = colour_is_eye or bool(
            calibration.getCameraExtrinsics(RIGHT_SOCKET, COLOUR_SOCKET)
        )
    except (RuntimeError, IndexError):
        pass  # depthai's two ways to say that the calibration, or that part of it, is empty
    eye_types = {types.get(LEFT_SOCKET), types.get(RIGHT_SOCKET)}
    return Hardware(
        device_id=device.getMxId(),
        sensors=tuple(sensors.values()),
        usb_speed=device.getUsbSpeed().name,
        has_colour=has_middle or colour_is_eye,
        colour_sensor=sensors.get(socket, ""),
        colour_is_eye=colour_is_eye,
        eye_sensor=sensors.get(RIGHT_SOCKET, ""),
        has_stereo=eye_types <= {"MONO", "COLOR"},
        has_projector=bool(device.getIrDrivers()),
        intrinsics=intrinsics,
        stereo_calibrated=stereo_calibrated,
        aligns_to_colour=aligns_to_colour,
        calibration_hash=calibration_hash,
        lens_position=lens_position,
        distortion=distortion,
    )


def _sensor_types(device: dai.Device) -> dict[dai.CameraBoardSocket, str]:
    """Return each sensor's type by depthai's name: COLOR, MONO, TOF or THERMAL."""
    if not hasattr(device, "getConnectedCameraFeatures"):  # depthai 2.15
        return {
            socket: "MONO" if name in MONO_SENSORS_OF_2_15 else "COLOR"
            for socket, name in device.getCameraSensorNames().items()
        }
    # A sensor that is made both in grey and in colour lists both types, its own first.
    return {
        sensor.socket: sensor.supportedTypes[0].name
        for sensor in device.getConnectedCameraFeatures()
        if sensor.supportedTypes
    }


def _hash_of(calibration: dai.CalibrationHandler) -> str:
    """Hash the calibration's numbers. Their JSON has different keys in each depthai version."""
    stored = calibration.getEepromData()
    rectification = stored.stereoRectificationData
    parts: list[object] = [
        rectification.rectifiedRotationLeft,
        rectification.rectifiedRotationRight,
    ]
    for socket in (COLOUR_SOCKET, LEFT_SOCKET, RIGHT_SOCKET):
        if camera := stored.cameraData.get(socket):
            pose = camera.extrinsics
            parts += [camera.intrinsicMatrix, camera.distortionCoeff, pose.rotationMatrix]
            parts += [(cm.x, cm.y, cm.z) for cm in (pose.translation, pose.specTranslation)]
    numbers = b"".join(np.array(part, "<f4").tobytes() for part in parts)
    return hashlib.sha256(numbers).hexdigest()[:16]


def _distortion(
    calibration: dai.CalibrationHandler, socket: dai.CameraBoardSocket
) -> Distortion | None:
    colour = calibration.getEepromData().cameraData[socket]
    if colour.specHfovDeg <= MAX_ORDINARY_FOV_DEG:
        return None
    return Distortion(tuple(colour.distortionCoeff), colour.cameraType == dai.CameraModel.Fisheye)
