"""Find calls with no training, score them against the truth, and save a table for Raven."""

import echosift

# For a recording of your own: events = echosift.detect("recording.wav", band=(50, 350))
scene = echosift.simulate("calls", kinds=["sweep", "call"], rate=2000, band=(50, 350), snr=10)
events = echosift.detect(scene.samples, scene.rate, band=(50, 350), duration=(0.3, 3))

for event in events:
    print(f"{event.start_s:5.2f} to {event.end_s:5.2f} s, peak at {event.peak_hz:3.0f} Hz")

effort = [{"file": "scene", "start_s": 0, "end_s": len(scene.samples) / scene.rate}]
result = echosift.score(events, scene.truth, effort=effort)
print(f"precision {result['precision']:.2f}, recall {result['recall']:.2f}")
echosift.write_events(events, "calls.txt")
