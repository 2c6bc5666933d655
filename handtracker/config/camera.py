"""The table of a camera."""

from typing import Annotated, Literal

from pydantic import Field

from handtracker.config.fields import (
    ANY_CASE,
    Flag,
    Name,
    Number,
    Table,
    Text,
    Whole,
)
from handtracker.settings import MAX_HANDS, CameraSettings, MainsHz, StereoResolution
from handtracker.wording import Wording


class Camera(Table):
    source: Text = "rgb"
    """Where the pictures come from: "rgb" for the OAK, or any other [source](sources.md)."""
    mode: Annotated[Literal["edge", "host", "cpu"], ANY_CASE] | None = Field(
        default=None, title=Wording("Where hands are found")
    )
    """Where [tracking runs](hardware.md#modes): "edge", "host" or "cpu". By default, the quicker of
    the last two is taken.
    """
    device: Text | None = None
    """The id or IP address of the OAK. By default, the first one on USB is taken."""
    search_network: Flag = False
    """Also look for cameras on the network."""
    fps: Annotated[Number, Field(gt=0, le=120)] | None = None
    """Frames a second. The default is 30, or less if the link cannot carry that."""
    projector_percent: Annotated[Number, Field(ge=0, le=100)] = Field(
        default=CameraSettings.projector_percent, title=Wording("Dot projector")
    )
    """The strength of the dot projector. Teach again after changing it."""
    confidence: Annotated[Whole, Field(ge=1, le=255)] = Field(
        default=CameraSettings.confidence, title=Wording("Tolerance for doubtful readings")
    )
    """Up to 255. A higher value gives fewer holes in depth, but more wrong readings. Teach again
    after changing it.
    """
    stereo_resolution: Annotated[StereoResolution, ANY_CASE] | None = Field(
        default=None, title=Wording("Stereo resolution")
    )
    """Either "400p", or "800p" for finer depth at 16 FPS. The default is 400p, except on an OAK-D
    SR. Teach again after changing it.
    """
    mains_hz: MainsHz = Field(default=CameraSettings.mains_hz, title=Wording("Mains frequency"))
    """The mains frequency, so that lamps do not flicker. It is 60 in Taiwan and the Americas."""
    max_crop_px: Annotated[Whole, Field(ge=224, le=448)] = Field(
        default=448, title=Wording("Hand's cut-out, in edge mode")
    )
    """In edge mode, the [largest turned crop](hardware.md#the-crop-limit) asked of the OAK."""
    step_down: Flag = True
    """After repeated crashes, go from edge to host to CPU mode."""
    max_hands: Annotated[Whole, Field(ge=1, le=MAX_HANDS)] = Field(
        default=4, title=Wording("Most hands at once")
    )
    """How many hands are tracked at once, from 1 to 8."""
    lm_model: Annotated[Literal["lite", "full"], ANY_CASE] = Field(
        default="full", title=Wording("Hand model")
    )
    """The landmark model: "full", or the quicker and less exact "lite"."""
    provider: Name = Field(default="cpu", title=Wording("Chip that runs the hand model"))
    """The processor on which onnxruntime runs the networks in CPU mode."""
    mirror: Flag = False
    """Set this if the picture is mirrored, so that left and right hands are named rightly."""
    square: Flag = False
    """Keep only the middle square of the picture."""
