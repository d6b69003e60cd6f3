"""Train a recogniser of ship noise, and test it on vessels that it has not heard."""

from sklearn.model_selection import GroupKFold, cross_val_score

import echosift

# For recordings of your own, the clips are a list of paths and the recogniser needs no rate.
fleet = echosift.simulate("fleet", classes=3, vessels=5, recordings=15, seconds=10, rate=8000)
recognizer = echosift.Recognizer(fleet.rate)

scores = cross_val_score(
    recognizer,
    fleet.clips,
    fleet.labels,
    groups=fleet.groups,
    cv=GroupKFold(5),
    params={"groups": fleet.groups},
)
print(f"accuracy on unheard vessels (simulated): {scores.mean():.2f}")

recognizer.fit(fleet.clips, fleet.labels, fleet.groups).save("ships.model")
print(recognizer.classify(fleet.clips[:1], segment=4).label)
