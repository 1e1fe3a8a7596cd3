from unittest import mock

import numpy as np
import pytest

from forca_skills.stopwatch import Stopwatch


def test_its_percentiles_are_those_of_the_latencies():
    latencies, watch = np.random.default_rng(0).lognormal(-7, 0.5, 5000), Stopwatch(0.0)
    assert watch.timing().served == 0
    with mock.patch("forca_skills.stopwatch.time") as clock:
        clock.time.return_value = 100.0
        for tick, latency in enumerate(latencies, start=1):
            watch.served(tick * 0.002, 100.0 - latency)
    timing = watch.timing()
    assert (timing.ticks, timing.served) == (5000, 5000)
    assert (timing.latency_p50, timing.latency_p99) == pytest.approx(
        np.percentile(latencies, (50, 99)), abs=3e-5
    )
