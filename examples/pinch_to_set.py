"""Set a value from 0 to 100 by the gap between your thumb and your index finger.

python examples/pinch_to_set.py [SOURCE]
"""

import sys

import numpy as np

import handtracker

CLOSED_MM, OPEN_MM = 20, 90

shown = None
for frame in handtracker.stream(sys.argv[1] if len(sys.argv) > 1 else "rgb", max_hands=1):
    for hand in frame.hands:
        value = round(np.interp(hand.pinch_mm, (CLOSED_MM, OPEN_MM), (0, 100)))
        if value != shown:
            print(f"{value:3d} {'#' * (value // 2)}")
            shown = value
