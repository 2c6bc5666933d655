"""Print each hand's side, gesture and index fingertip.

python examples/print_hands.py [SOURCE]
"""

import sys

import handtracker

INDEX_TIP = 8

for frame in handtracker.stream(sys.argv[1] if len(sys.argv) > 1 else "rgb"):
    for hand in frame.hands:
        if hand.xyz_mm is not None:
            x, y, z = hand.xyz_mm[INDEX_TIP]
            print(
                f"{frame.time_s:.2f} s: {hand.handedness} hand {hand.id} shows {hand.gesture}, "
                f"fingertip at ({x:.0f}, {y:.0f}, {z:.0f}) mm by {hand.xyz_from}"
            )
