"""Builds the graph of nodes that is uploaded to the OAK.

Every queue that leaves the device or enters the script drops its oldest message when full. So
nothing that the networks, the script or the computer do can hold up the cameras or depth.
"""

import math
from fractions import Fraction
from typing import Any

from handtracker.cameras.oak.device import protocol
from handtracker.cameras.oak.device.bounds import halved
from handtracker.cameras.oak.library import (
    CAN_CAP_EXPOSURE,
    COLOUR_SOCKET,
    LEFT_SOCKET,
    RIGHT_SOCKET,
    dai,
)
from handtracker.cameras.oak.plan import DEPTH_SIZE_PX, CapturePlan, NetworkPlan, StereoPlan
from handtracker.cameras.oak.script import assemble_script
from handtracker.settings import CameraSettings
from handtracker.tracking.portable.geometry import LANDMARK_INPUT_PX

PICTURE, DEPTH = "picture", "depth"
MAX_BATCH = 8  # pictures on their way to one network
MANIP_POOL_FRAMES = 10  # the halved copies of a picture, and the crops in the networks
COMMAND_BYTES = 64


def build_pipeline(
    capture: CapturePlan | None, networks: NetworkPlan | None, settings: CameraSettings
) -> dai.Pipeline:
    """Build the pipeline for the OAK.

    If `capture` is None, it has no cameras. If `networks` is None, it runs no networks.
    """
    pipeline = dai.Pipeline()
    pipeline.setXLinkChunkSize(0)  # Luxonis's advice for low latency
    colour = _add_cameras(pipeline, capture) if capture else None
    if networks and networks.on_edge:
        assert capture and colour
        _add_edge_tracker(pipeline, colour, capture, networks, settings)
    elif networks:
        for name, network, source in _add_networks(pipeline, networks):
            source.link(network.input)
            network.out.link(_to_host(pipeline, protocol.answers(name), MAX_BATCH).input)
    return pipeline


def _add_cameras(pipeline: dai.Pipeline, plan: CapturePlan) -> dai.node.ColorCamera:
    socket = RIGHT_SOCKET if plan.colour_is_eye else COLOUR_SOCKET
    colour = _add_colour(pipeline, socket, plan.sensor_mode, plan.isp_scale, plan)
    colour.setVideoSize(*plan.size_px)
    if plan.lens_position:  # depth lines up with colour only at the calibrated focus
        colour.initialControl.setManualFocus(plan.lens_position)
    pictures = _to_host(pipeline, PICTURE)
    pictures.setMetadataOnly(not plan.send_picture)
    colour.video.link(pictures.input)
    if plan.stereo:
        stereo = _add_stereo(pipeline, plan.stereo)
        for eye, side in ((LEFT_SOCKET, stereo.left), (RIGHT_SOCKET, stereo.right)):
            (colour.isp if eye == socket else _add_eye(pipeline, eye, plan.stereo, plan)).link(side)
        stereo.setDepthAlign(socket)
        stereo.depth.link(_to_host(pipeline, DEPTH).input)
    return colour


def _add_stereo(pipeline: dai.Pipeline, plan: StereoPlan) -> dai.node.StereoDepth:
    """Add stereo depth without a preset, whose temporal filter would show an intruder late."""
    stereo = pipeline.create(dai.node.StereoDepth)
    stereo.setLeftRightCheck(True)
    stereo.setSubpixel(True)
    if plan.extended:
        stereo.setExtendedDisparity(True)
        # The median filter takes at most 1024 disparity steps, and these are 1520.
        stereo.initialConfig.setMedianFilter(dai.MedianFilter.MEDIAN_OFF)  # type: ignore[arg-type]
    stereo.initialConfig.setConfidenceThreshold(plan.setup.confidence)
    stereo.setOutputSize(*DEPTH_SIZE_PX)
    return stereo


def _add_eye(
    pipeline: dai.Pipeline, socket: dai.CameraBoardSocket, stereo: StereoPlan, plan: CapturePlan
) -> Any:
    """Add one camera of the stereo pair, and return its output."""
    if stereo.isp_scale:
        return _add_colour(pipeline, socket, stereo.sensor_mode, stereo.isp_scale, plan).isp
    mono = pipeline.create(dai.node.MonoCamera)
    mono.setResolution(getattr(dai.MonoCameraProperties.SensorResolution, stereo.sensor_mode))
    _set_up_sensor(mono, socket, plan)
    return mono.out


def _add_colour(
    pipeline: dai.Pipeline,
    socket: dai.CameraBoardSocket,
    sensor_mode: str,
    scale: Fraction,
    plan: CapturePlan,
) -> dai.node.ColorCamera:
    colour = pipeline.create(dai.node.ColorCamera)
    colour.setResolution(getattr(dai.ColorCameraProperties.SensorResolution, sensor_mode))
    colour.setIspScale(scale.numerator, scale.denominator)
    _set_up_sensor(colour, socket, plan)
    return colour


def _set_up_sensor(camera: Any, socket: dai.CameraBoardSocket, plan: CapturePlan) -> None:
    camera.setBoardSocket(socket)
    camera.setFps(plan.fps)
    banding = getattr(dai.CameraControl.AntiBandingMode, f"MAINS_{plan.mains_hz}_HZ")
    camera.initialControl.setAntiBandingMode(banding)
    if CAN_CAP_EXPOSURE:
        camera.initialControl.setAutoExposureLimit(math.ceil(1e6 * plan.exposure_s))


def _add_networks(pipeline: dai.Pipeline, plan: NetworkPlan) -> list[tuple[str, Any, Any]]:
    """Add the networks. Return each one's name, node, and stream of the computer's pictures."""
    added = []
    for name, blob, threads in (
        (protocol.PALM, plan.palm, 1),
        (protocol.LANDMARK, plan.landmark, plan.landmark_threads),
    ):
        network = pipeline.create(dai.node.NeuralNetwork)
        if hasattr(network, "setBlob"):
            network.setBlob(blob.dai_blob)
        else:  # depthai 2.15
            network.setBlobPath(str(blob.path))  # type: ignore[arg-type]
        network.setNumInferenceThreads(threads)
        network.setNumNCEPerInferenceThread(1)  # a lone thread would take both, and block the rest
        source = _from_host(pipeline, protocol.questions(name), 3 * blob.input_px**2)
        added.append((name, network, source))
    return added


def _add_edge_tracker(
    pipeline: dai.Pipeline,
    colour: dai.node.ColorCamera,
    capture: CapturePlan,
    networks: NetworkPlan,
    settings: CameraSettings,
) -> None:
    """Add the script that tracks on the camera. Every crop and answer passes through it."""
    script = pipeline.create(dai.node.Script)
    script.setScript(assemble_script(settings, capture.size_px, networks), "tracker")

    colour.setPreviewSize(*capture.size_px)
    colour.setInterleaved(False)
    colour.setColorOrder(dai.ColorCameraProperties.ColorOrder.BGR)
    colour.preview.link(_dropping(script.inputs[protocol.FRAMES], 1))

    manip = pipeline.create(dai.node.ImageManip)
    width, height = halved(*capture.size_px)
    manip.setMaxOutputFrameSize(3 * max(width * height, LANDMARK_INPUT_PX**2))
    manip.setNumFramesPool(MANIP_POOL_FRAMES)
    manip.inputConfig.setWaitForMessage(True)
    script.outputs[protocol.MANIP_CONFIG].link(_dropping(manip.inputConfig, 1))
    script.outputs[protocol.MANIP_IMAGE].link(_dropping(manip.inputImage, 1))
    manip.out.link(_dropping(script.inputs[protocol.MANIP_RESULT], 1))

    for name, network, source in _add_networks(pipeline, networks):
        script.outputs[protocol.inputs(name)].link(_dropping(network.input, 3))
        network.out.link(_dropping(script.inputs[protocol.outputs(name)], 3))
        network.passthrough.link(_dropping(script.inputs[protocol.passthrough(name)], 3))
        source.link(_dropping(script.inputs[protocol.questions(name)], 1))
        script.outputs[protocol.answers(name)].link(
            _to_host(pipeline, protocol.answers(name)).input
        )

    commands = _from_host(pipeline, protocol.COMMANDS, COMMAND_BYTES, frames=8)
    commands.link(_dropping(script.inputs[protocol.COMMANDS], 6))
    for stream, size in ((protocol.RESULTS, 2), (protocol.CROP_CHECKS, protocol.CHECK_PICTURES)):
        script.outputs[stream].link(_to_host(pipeline, stream, size).input)


def _to_host(pipeline: dai.Pipeline, stream: str, queue_size: int = 1) -> dai.node.XLinkOut:
    link = pipeline.create(dai.node.XLinkOut)
    link.setStreamName(stream)
    _dropping(link.input, queue_size)
    return link


def _from_host(pipeline: dai.Pipeline, stream: str, max_bytes: int, frames: int = 4) -> Any:
    link = pipeline.create(dai.node.XLinkIn)
    link.setStreamName(stream)
    link.setMaxDataSize(max_bytes)
    link.setNumFrames(frames)
    return link.out


def _dropping(port: Any, queue_size: int) -> Any:
    port.setBlocking(False)
    port.setQueueSize(queue_size)
    return port
