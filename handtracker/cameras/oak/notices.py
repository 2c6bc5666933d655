"""Every warning that opening a camera can give, as a template that the windows can translate."""

UNTESTED_DEPTHAI = "depthai {version} is untested. Install the pinned version: {cure}"
OVERRIDDEN_DEPTHAI = "depthai {version} is refused, but was allowed. To replace it: {cure}"
NO_STEREO = "This OAK has no stereo cameras, so there is no depth."
NO_CALIBRATION = "This OAK is not calibrated, so there is no depth. Calibrate it."
NO_ALIGNMENT = (
    "This OAK's calibration leaves out its colour camera, so depth would be in the wrong place, "
    "and is off. Calibrate all three cameras together."
)
SLOW_USB = "The OAK is on USB 2, which carries {fps} FPS. Use a USB 3 port and cable."
SLOW_NETWORK = "The OAK's network link carries only {fps} FPS. Use a gigabit port and cable."
HEIGHT_FOLLOWS_STEREO = (
    "This OAK's picture comes from one of its stereo cameras, and so has the stereo resolution."
)
OTHER_FPS = "The OAK runs at {fps} FPS, the nearest rate that it can."
OLD_FIRMWARE = "This depthai cannot cap the exposure time, and measures no depth under 35 cm."
NEWER_CAMERA = "If this is an OAK-D S2 or Pro, only depthai 2.17 or later can read its calibration."
NO_CROP_LIMIT = "The crop limit is off: a near hand can crash the camera."
UNVERIFIED_BLOB = "{name} is unverified: only its shape was checked, not its results."
BODY_FOCUS_ON_HOST = "Body pre-focusing runs on this computer, so the mode is host, not edge."
WIDE_LENS_ON_HOST = "This computer straightens the wide lens, so the mode is host, not edge."
NO_EDGE_DECODER = "{name} has no decoder for the camera, so the mode is host, not edge."
PICTURE_NEEDED = "rgb_laconic is for edge mode: in this mode the picture is sent."
OAK_SETTINGS_IGNORED = "Frame rate, resolution and frame height apply to an OAK's own pictures."
