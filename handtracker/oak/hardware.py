"""What kind of OAK this is, asked of the device itself."""

from dataclasses import dataclass

from handtracker.frames import Intrinsics
from handtracker.oak.distortion import Distortion
from handtracker.oak.library import COLOUR_SOCKET, LEFT_SOCKET, RIGHT_SOCKET, dai

LITE_MONO_SENSOR = "OV7251"
# These have no 1080p mode. The firmware would pick another, and our lens and depth would not fit.
OTHER_SENSORS = (
    *("OV9782", "OV9282", "OV9281", "AR0234", "IMX296", "IMX715"),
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
    has_stereo: bool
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


def probe(device: dai.Device) -> Hardware:
    sensors = device.getCameraSensorNames()
    intrinsics, distortion, stereo_calibrated, lens_position = None, None, False, 0
    try:
        calibration = device.readCalibration2()
        matrix = calibration.getCameraIntrinsics(COLOUR_SOCKET, *CALIBRATION_SIZE_PX)
        (fx, _, cx), (_, fy, cy), _ = matrix
        intrinsics = Intrinsics(fx, fy, cx, cy, *CALIBRATION_SIZE_PX)
        distortion = _distortion(calibration)
        lens_position = calibration.getLensPosition(COLOUR_SOCKET)
        stereo_calibrated = calibration.getBaselineDistance() > 0
    except (RuntimeError, IndexError):
        pass  # depthai's two ways to say that the calibration, or that part of it, is empty
    return Hardware(
        device_id=device.getMxId(),
        sensors=tuple(sensors.values()),
        usb_speed=device.getUsbSpeed().name,
        has_colour=sensors.get(COLOUR_SOCKET) not in (None, *OTHER_SENSORS),
        has_stereo=LEFT_SOCKET in sensors and RIGHT_SOCKET in sensors,
        has_projector=bool(device.getIrDrivers()),
        intrinsics=intrinsics,
        stereo_calibrated=stereo_calibrated,
        lens_position=lens_position,
        distortion=distortion,
    )


def _distortion(calibration: dai.CalibrationHandler) -> Distortion | None:
    colour = calibration.getEepromData().cameraData[COLOUR_SOCKET]
    if colour.specHfovDeg <= MAX_ORDINARY_FOV_DEG:
        return None
    return Distortion(tuple(colour.distortionCoeff), colour.cameraType == dai.CameraModel.Fisheye)
