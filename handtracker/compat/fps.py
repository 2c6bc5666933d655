"""`tracker.fps`, with the method names that scripts call."""

import cv2

from handtracker.drawing.marks import FONT, WHITE, Colour
from handtracker.drawing.rate import FrameRate
from handtracker.frames import Picture


class FPS(FrameRate):
    def get(self) -> float:
        return self.recent

    def get_global(self) -> float:
        return self.overall

    def nb_frames(self) -> int:
        return self.frames

    def draw(
        self,
        win: Picture,
        orig: tuple[int, int] = (10, 30),
        font: int = FONT,
        size: float = 2,
        color: Colour = WHITE,
        thickness: int = 2,
    ) -> None:
        cv2.putText(win, f"{self.recent:.1f} FPS", orig, font, size, color, thickness)
