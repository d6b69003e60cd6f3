"""Find weak sounds on a ring of eight hydrophones, with the bearing and the delays of each."""

import numpy as np

import echosift

scene = echosift.simulate("calls", kinds=["sweep"], seconds=20, channels=8, bearing=40, snr=3)
# The samples are (frames, channels), and the positions (channels, 3) in metres.
events = echosift.detect(scene.samples, scene.rate, array=scene.positions)

for event in events:
    delays_ms = np.round(1000 * np.array(event.delays_s), 2)
    print(f"{event.start_s:5.2f} s: bearing {event.bearing_deg:.0f} degrees, delays {delays_ms} ms")

right = np.sum(abs(events.bearing_deg - 40) < 2)
print(f"{right} of {len(scene.truth)} bearings are within 2 degrees")
