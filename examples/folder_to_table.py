"""Put the hands in a folder of photos into a pandas table.

python -m pip install pandas
python examples/folder_to_table.py FOLDER
"""

import sys
from pathlib import Path

import pandas as pd

import handtracker
from handtracker import Landmark

rows = []
for path in sorted(Path(sys.argv[1]).iterdir()):
    if path.suffix.lower() not in (".jpg", ".jpeg", ".png", ".heic"):
        continue
    [frame] = handtracker.stream(path)  # a photo is a source of one frame
    for hand in frame.hands:
        tip_x, tip_y = hand.normalised[Landmark.INDEX_TIP]
        rows.append((path.name, hand.handedness, hand.gesture, hand.score, tip_x, tip_y))

table = pd.DataFrame(rows, columns=["photo", "side", "gesture", "score", "tip_x", "tip_y"])
print(table.round(2).to_string(index=False))
