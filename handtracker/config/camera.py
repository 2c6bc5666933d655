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
    """As `-i` takes it."""
    mode: Annotated[Literal["edge", "host", "cpu"], ANY_CASE] | None = Field(
        default=None, title=Wording("Where hands are found")
    )
    """ "edge", "host" or "cpu"; by default the quicker of the last two."""
    device: Text | None = None
    """The id or IP address of one OAK; by default the first on USB."""
    search_network: Flag = False
    """Also look for cameras on the network."""
    fps: Annotated[Number, Field(gt=0, le=120)] | None = None
    """By default 30, or what the link carries."""
    projector_percent: Annotated[Number, Field(ge=0, le=100)] = Field(
        default=CameraSettings.projector_percent, title=Wording("Dot projector")
    )
    """The dot projector's strength. Teach again after changing this or the next two."""
    confidence: Annotated[Whole, Field(ge=1, le=255)] = Field(
        default=CameraSettings.confidence, title=Wording("Tolerance for doubtful readings")
    )
    """Up to 255. Higher gives fewer holes in depth, but more wrong readings."""
    stereo_resolution: Annotated[StereoResolution, ANY_CASE] | None = Field(
        default=None, title=Wording("Stereo resolution")
    )
    """ "400p", or "800p" for finer depth at 16 FPS; by default 400p, except on an OAK-D SR."""
    mains_hz: MainsHz = Field(default=CameraSettings.mains_hz, title=Wording("Mains frequency"))
    """Or 60, as in Taiwan and the Americas."""
    max_crop_px: Annotated[Whole, Field(ge=224, le=448)] = Field(
        default=448, title=Wording("Hand's cut-out, in edge mode")
    )
    """The largest turned crop that the OAK is asked for, in edge mode."""
    step_down: Flag = True
    """After repeated crashes, go from edge to host to CPU mode."""
    max_hands: Annotated[Whole, Field(ge=1, le=MAX_HANDS)] = Field(
        default=4, title=Wording("Most hands at once")
    )
    """1 to 8."""
    lm_model: Annotated[Literal["lite", "full"], ANY_CASE] = Field(
        default="full", title=Wording("Hand model")
    )
    """Or "lite"."""
    provider: Name = Field(default="cpu", title=Wording("Chip that runs the hand model"))
    """Where onnxruntime runs the networks in CPU mode."""
    mirror: Flag = False
    """The picture is mirrored."""
    square: Flag = False
    """Keep only the middle square of the picture."""
