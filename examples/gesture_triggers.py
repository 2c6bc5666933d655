"""Switch a work light on with an open hand, and end the program with a peace sign.

python examples/gesture_triggers.py [SOURCE]
"""

import sys

import handtracker
from handtracker import GestureEvent, GestureRule, GestureTriggers


def light_on(event: GestureEvent) -> None:
    print(f"{event.time_s:.1f} s: light on, by a {event.hand.handedness} hand")


def light_off(event: GestureEvent) -> None:
    print(f"{event.time_s:.1f} s: light off")


triggers = GestureTriggers(
    [
        GestureRule("FIVE", light_on, when="enter", hold_ms=200),
        GestureRule("FIVE", light_off, when="leave", hold_ms=200),
        GestureRule("PEACE", name="goodbye", hold_ms=200),
    ]
)
for frame in handtracker.stream(sys.argv[1] if len(sys.argv) > 1 else "rgb"):
    triggers.update(frame.hands, frame.time_s)
    if "goodbye" in triggers.active(frame.time_s):
        print(f"{frame.time_s:.1f} s: goodbye")
        break
