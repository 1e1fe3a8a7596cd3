"""The motion of a thing that a person holds."""

import math

import numpy as np

BAND = (0.2, 0.7)
EASE_IN = 1.0


class Sway:
    """Three sines from the band, which together reach `amplitude` and never pass it."""

    def __init__(self, amplitude: float, rng: np.random.Generator) -> None:
        edges = np.linspace(*BAND, 4)
        rates = math.tau * rng.uniform(edges[:-1], edges[1:])
        shares, phases = rng.uniform(0.5, 1.0, 3), rng.uniform(0, math.tau, 3)
        waves = zip(amplitude * shares / shares.sum(), rates, phases, strict=True)
        self._waves = [(float(a), float(w), float(p)) for a, w, p in waves if a]

    def at(self, time: float) -> float:
        if not self._waves:
            return 0.0
        ease = 1.0 if time > EASE_IN else (1 - math.cos(math.pi * time / EASE_IN)) / 2
        return ease * sum([a * math.sin(w * time + p) for a, w, p in self._waves])
