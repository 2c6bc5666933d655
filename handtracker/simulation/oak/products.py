"""The kinds of OAK that can be simulated."""

from dataclasses import dataclass, replace

from handtracker.cameras.oak.library import COLOUR_SOCKET, LEFT_SOCKET, RIGHT_SOCKET, dai
from handtracker.errors import InputError
from handtracker.frames import Intrinsics
from handtracker.simulation.oak.costs import CABLES

WIDE_FOV_DEG = 95
SENSOR_TYPES = {  # of those that are not only COLOR
    "OV9282": ("MONO", "COLOR"),
    "OV9782": ("COLOR", "MONO"),
    "OV7251": ("MONO",),
    "S5K63D": ("TOF",),
}


@dataclass(frozen=True)
class Product:
    colour_sensor: str | None = "IMX378"
    eye_sensor: str | None = "OV9282"
    baseline_mm: float = 75
    projector: bool = False
    projector_works: bool = True
    cable: str = "usb3"
    """One of `costs.CABLES`."""
    calibrated: bool = True
    aligns_to_colour: bool = True
    """The calibration says where the colour camera is, seen from the right stereo camera."""
    exposure_s: float | None = None
    """An exposure that it keeps, whatever limit it is given."""
    lens_position: int = 130
    distortion: tuple[float, ...] = ()
    """The distortion of a wide colour lens, in OpenCV's order. The view is still the scene's."""

    def sensors(self) -> dict[dai.CameraBoardSocket, str]:
        eyes = dict.fromkeys((LEFT_SOCKET, RIGHT_SOCKET), self.eye_sensor)
        fitted = {COLOUR_SOCKET: self.colour_sensor, **eyes}
        return {socket: sensor for socket, sensor in fitted.items() if sensor}

    def features(self) -> list[dai.CameraFeatures]:
        features = []
        for socket, name in self.sensors().items():
            sensor, types = dai.CameraFeatures(), SENSOR_TYPES.get(name, ("COLOR",))
            sensor.socket, sensor.sensorName = socket, name
            sensor.supportedTypes = [getattr(dai.CameraSensorType, each) for each in types]
            features.append(sensor)
        return features

    def calibration(self) -> dai.CalibrationHandler:
        """Return a calibration with the lens that the scenes are rendered with."""
        calibration = dai.CalibrationHandler()
        if not self.calibrated:
            return calibration
        lens = Intrinsics.of_oak(1920, 1080)
        matrix: list[list[float]] = [[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]]
        for socket in self.sensors():
            calibration.setCameraIntrinsics(socket, matrix, lens.width, lens.height)
        if self.colour_sensor:
            calibration.setLensPosition(COLOUR_SOCKET, self.lens_position)
        if self.distortion:
            calibration.setFov(COLOUR_SOCKET, WIDE_FOV_DEG)
            calibration.setDistortionCoefficients(COLOUR_SOCKET, [*self.distortion, *[0] * 14][:14])
        if self.eye_sensor:
            parallel, shift_cm = [[1, 0, 0], [0, 1, 0], [0, 0, 1]], [-self.baseline_mm / 10, 0, 0]
            calibration.setCameraExtrinsics(LEFT_SOCKET, RIGHT_SOCKET, parallel, shift_cm, shift_cm)
            if self.colour_sensor and self.aligns_to_colour:
                back_cm = [self.baseline_mm / 20, 0, 0]
                calibration.setCameraExtrinsics(
                    RIGHT_SOCKET, COLOUR_SOCKET, parallel, back_cm, back_cm
                )
        return calibration


PRODUCTS = {
    "OAK-D": Product(),
    "OAK-D Lite": Product("IMX214", "OV7251"),
    "OAK-D Pro": Product(projector=True, lens_position=0),
    "OAK-D W": Product(lens_position=0, distortion=(-0.3, 0.1, 0, 0)),
    "OAK-D Pro OV9782": Product("OV9782", projector=True, lens_position=0),
    "OAK-D SR": Product(None, "OV9782", baseline_mm=20, lens_position=0),
    "OAK-D ToF": Product("S5K63D", "OV9782", baseline_mm=20, lens_position=0),
    "OAK-D LR": Product("AR0234", "AR0234", baseline_mm=150, lens_position=0),
    "OAK-1": Product(eye_sensor=None),
}


def split_name(name: str) -> tuple[str, Product]:
    """Return the scene and the camera of a name such as "bench/oak-d-pro/poe"."""
    products = {label.lower().replace(" ", "-"): product for label, product in PRODUCTS.items()}
    scene, *words = name.split("/")
    product, cable = PRODUCTS["OAK-D"], Product.cable
    for word in words:
        if word in products:
            product = products[word]
        elif word in CABLES:
            cable = word
        elif word.startswith(("oak", "usb", "poe")):
            choices = ", ".join([*products, *CABLES])
            raise InputError(f"There is no camera or link {word!r}: choose from {choices}.")
        else:
            scene += f"/{word}"
    return scene, replace(product, cable=cable)
