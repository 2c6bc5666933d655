"""What kind of OAK this is, asked of the device itself."""

from dataclasses import dataclass

from handtracker.cameras.oak.distortion import Distortion
from handtracker.cameras.oak.library import COLOUR_SOCKET, LEFT_SOCKET, RIGHT_SOCKET, dai
from handtracker.frames import Intrinsics

LITE_MONO_SENSOR = "OV7251"
# Colour sensors without a 1080p mode: the one that we use instead, by depthai's name and its size.
# They also serve as stereo pairs, in the OAK-D SR and LR.
OWN_MODES = {"OV9782": ("THE_720_P", (1280, 720)), "AR0234": ("THE_1200_P", (1920, 1200))}
# Grey ones, or without any of our modes: the firmware would pick one that fits no lens of ours.
OTHER_SENSORS = (
    *("OV9282", "OV9281", LITE_MONO_SENSOR, "IMX296", "IMX715"),
    *("IMX582", "IMX586", "LCM48", "S5K33D"),
)
SLOW_USB_SPEEDS = ("LOW", "FULL", "HIGH")
CALIBRATION_SIZE_PX = (1920, 1080)
MAX_ORDINARY_FOV_DEG = 85


@dataclass(frozen=True, kw_only=True)
class Hardware:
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
    """Of the colour camera; None if the calibration is empty."""
    stereo_calibrated: bool
    lens_position: int
    """The focus at which it was calibrated; 0 for a fixed lens."""
    distortion: Distortion | None = None
    """Of a wide-angle colour lens. An ordinary one has too little to matter."""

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
    sensors = device.getCameraSensorNames()
    has_middle = sensors.get(COLOUR_SOCKET) not in (None, *OTHER_SENSORS)
    colour_is_eye = not has_middle and sensors.get(RIGHT_SOCKET) in OWN_MODES
    socket = RIGHT_SOCKET if colour_is_eye else COLOUR_SOCKET
    intrinsics, distortion, stereo_calibrated, lens_position = None, None, False, 0
    try:
        calibration = device.readCalibration2()
        matrix = calibration.getCameraIntrinsics(socket, *CALIBRATION_SIZE_PX)
        (fx, _, cx), (_, fy, cy), _ = matrix
        intrinsics = Intrinsics(fx, fy, cx, cy, *CALIBRATION_SIZE_PX)
        distortion = _distortion(calibration, socket)
        lens_position = calibration.getLensPosition(socket)
        stereo_calibrated = calibration.getBaselineDistance() > 0
    except (RuntimeError, IndexError):
        pass  # depthai's two ways to say that the calibration, or that part of it, is empty
    return Hardware(
        device_id=device.getMxId(),
        sensors=tuple(sensors.values()),
        usb_speed=device.getUsbSpeed().name,
        has_colour=has_middle or colour_is_eye,
        colour_sensor=sensors.get(socket, ""),
        colour_is_eye=colour_is_eye,
        eye_sensor=sensors.get(RIGHT_SOCKET, ""),
        has_stereo=LEFT_SOCKET in sensors and RIGHT_SOCKET in sensors,
        has_projector=bool(device.getIrDrivers()),
        intrinsics=intrinsics,
        stereo_calibrated=stereo_calibrated,
        lens_position=lens_position,
        distortion=distortion,
    )


def _distortion(
    calibration: dai.CalibrationHandler, socket: dai.CameraBoardSocket
) -> Distortion | None:
    colour = calibration.getEepromData().cameraData[socket]
    if colour.specHfovDeg <= MAX_ORDINARY_FOV_DEG:
        return None
    return Distortion(tuple(colour.distortionCoeff), colour.cameraType == dai.CameraModel.Fisheye)
