"""The simulated OAK from the outside: the calls of `dai.Device` that we make."""

import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from handtracker.cameras.oak.library import dai
from handtracker.errors import NoCameraError
from handtracker.simulation.faults import Faults
from handtracker.simulation.oak.chip import Chip
from handtracker.simulation.oak.costs import CABLES
from handtracker.simulation.oak.graph import NodeSpec, NotModelledError, Queue, read_pipeline
from handtracker.simulation.oak.manip import ImageManip
from handtracker.simulation.oak.nodes import NeuralNetwork, XLinkIn, XLinkOut
from handtracker.simulation.oak.products import PRODUCTS, Product
from handtracker.simulation.oak.script import Script
from handtracker.simulation.oak.sensors import SceneRenderer, Sensors, Size
from handtracker.simulation.oak.shutter import LockStep, RealTime

DEVICE_ID = "SIMULATED"
SENSOR_KINDS = ("ColorCamera", "MonoCamera", "StereoDepth")
LINK_ERROR = (
    "Communication exception - possible device error/misconfiguration. "
    "Original message 'Couldn't read data from stream: '{stream}' (X_LINK_ERROR)'"
)


class SimulatedOak:
    """Stands in for `dai.Device`. It calls `open_scene` with the sizes of picture and depth."""

    def __init__(
        self,
        open_scene: Callable[[Size, Size], SceneRenderer],
        product: Product = PRODUCTS["OAK-D"],
        *,
        real_time: bool = False,
        faults: Sequence[str] = (),
        first_frame_at_s: float | None = None,
        skip: int = 0,
        blob_folders: Sequence[Path | None] = (None,),
    ) -> None:
        self._faults = Faults(faults)
        zero_s = first_frame_at_s if real_time else None
        if zero_s is not None and self._faults.is_unplugged(zero_s, time.monotonic()):
            raise NoCameraError("The simulated OAK is unplugged: wait for it to come back.")
        self.real_time, self.chip = real_time, Chip(real_time, CABLES[product.cable])
        self.projector_intensity = 0.0
        self._open_scene, self._product, self._blob_folders = open_scene, product, blob_folders
        self._first_frame_at_s, self._skip = first_frame_at_s, skip
        self._scripts: list[Script] = []
        self._outgoing: dict[str, XLinkOut] = {}
        self._incoming: dict[str, XLinkIn] = {}
        self._camera_streams: set[str] = set()
        self._shutter: LockStep | None = None

    @property
    def late_share(self) -> float:
        return self.chip.timeline.late_share if self.chip.timeline else 0.0

    def getMxId(self) -> str:
        return DEVICE_ID

    def getCameraSensorNames(self) -> dict[dai.CameraBoardSocket, str]:
        return self._product.sensors()

    def getConnectedCameraFeatures(self) -> list[dai.CameraFeatures]:
        return self._product.features()

    def getUsbSpeed(self) -> dai.UsbSpeed:
        return getattr(dai.UsbSpeed, self.chip.cable.usb_speed)

    def readCalibration2(self) -> dai.CalibrationHandler:
        return self._product.calibration()

    def getIrDrivers(self) -> list[tuple[str, int, int]]:
        return [("LM3644", 2, 99)] if self._product.projector else []

    def setIrLaserDotProjectorIntensity(self, intensity: float) -> bool:
        if not (self._product.projector and self._product.projector_works):
            return False
        self.projector_intensity = intensity
        if intensity > self.chip.cable.max_projector:
            self.chip.stop()
        return True

    def setLogLevel(self, level: dai.LogLevel) -> None:
        """Do nothing: only warnings and worse are ever logged."""

    def addLogCallback(self, callback: Callable[[Any], None]) -> None:
        self.chip.listeners.append(callback)

    def startPipeline(self, pipeline: dai.Pipeline) -> None:
        specs = read_pipeline(pipeline)
        self.chip.has_stereo = any(spec.kind == "StereoDepth" for spec in specs)
        for spec in specs:
            if spec.kind not in SENSOR_KINDS:
                self._add_node(spec)
        if not self._scripts:  # that crash comes from the script's crops
            self._faults.always.discard("resource_locker")
        self.chip.gives_garbage = "garbage_output" in self._faults.always
        if sensors := [spec for spec in specs if spec.kind in SENSOR_KINDS]:
            self._add_sensors(sensors, specs)
        self.chip.start_time()
        for script in self._scripts:
            self.chip.start_thread(script.run, "simulated script")

    def getOutputQueueNames(self) -> list[str]:
        return list(self._outgoing)

    def getInputQueueNames(self) -> list[str]:
        return list(self._incoming)

    def getOutputQueue(self, name: str, size: int, blocking: bool) -> "_HostQueue":
        return _HostQueue(self._outgoing[name], size, blocking, self.chip)

    def getInputQueue(self, name: str, size: int, blocking: bool) -> "_HostQueue":
        return _HostQueue(self._incoming[name], size, blocking, self.chip)

    def getQueueEvents(self, names: Sequence[str], timeout: timedelta) -> list[str]:
        def arrived() -> list[str]:
            return [name for name in names if self._outgoing[name].host_queue]

        for name in names:  # a link may have been waiting for room in the computer's queue
            self._outgoing[name].catch_up()
        if self._shutter and not arrived() and self._camera_streams.intersection(names):
            self._shutter.reader_waits()
        with self.chip.changed:
            self.chip.changed.wait_for(
                lambda: arrived() or self.chip.stopped.is_set(), timeout.total_seconds()
            )
        return arrived()

    def close(self) -> None:
        self.chip.power_off()

    def _add_node(self, spec: NodeSpec) -> None:
        if spec.kind == "XLinkOut":
            self._outgoing[spec.properties["streamName"]] = XLinkOut(spec, self.chip)
        elif spec.kind == "XLinkIn":
            self._incoming[spec.properties["streamName"]] = XLinkIn(spec, self.chip)
        elif spec.kind == "NeuralNetwork":
            NeuralNetwork(spec, self.chip, self._blob_folders)
        elif spec.kind == "ImageManip":
            ImageManip(spec, self.chip)
        elif spec.kind == "Script":
            self._scripts.append(Script(spec, self.chip))
        else:
            raise NotModelledError(f"the node {spec.kind}")

    def _add_sensors(self, own: list[NodeSpec], specs: list[NodeSpec]) -> None:
        fed = [queue for spec in own for output in spec.outputs.values() for queue in output.links]
        links = [spec for spec in specs if spec.kind == "XLinkOut"]
        self._camera_streams = {s.properties["streamName"] for s in links if s.inputs["in"] in fed}
        sensors = Sensors(own, self._product, self._open_scene, self.chip)
        if self.real_time:
            self._shutter = RealTime(sensors, self.chip, self._faults, self._first_frame_at_s)
        else:
            self._shutter = LockStep(sensors, self.chip, self._faults, self._skip)


class _HostQueue:
    def __init__(self, link: Any, size: int, blocking: bool, chip: Chip) -> None:
        self._link, self._chip = link, chip
        self._queue: Queue = link.host_queue
        self._queue.size, self._queue.blocking = size, blocking

    def tryGetAll(self) -> list[Any]:
        self._check_link()
        return self._queue.take_all()

    def send(self, message: Any) -> None:
        self._check_link()
        if message.getData().size > self._link.max_bytes:
            raise RuntimeError("Trying to send larger message than XLinkIn maxDataSize")
        if not self._queue.has_room():
            raise NotModelledError("waiting for room in a blocking queue to the device")
        self._queue.put(message)

    def _check_link(self) -> None:
        if self._chip.hung:
            self._chip.stopped.wait()
        if self._chip.stopped.is_set():
            raise RuntimeError(LINK_ERROR.format(stream=self._link.stream))
