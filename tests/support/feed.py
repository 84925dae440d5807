"""An outside producer of weighted points that knows the exact totals of what it sent."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from confluent_kafka import Producer

CENTERS = np.array([[0.0, 0.0], [40.0, 5.0], [10.0, 70.0]])


class Feed:
    """Sends `{"x", "y", "w"}` to every partition in turn, and optionally some bad messages."""

    def __init__(self, broker, topic, partitions, bad_share=0.0):
        self.topic, self.partitions, self.bad_share = topic, partitions, bad_share
        self.count, self.bad, self.weight, self.moment = 0, 0, 0.0, np.zeros(2)
        self._config = {**broker.config, "enable.idempotence": True}
        self._random = np.random.default_rng(0)
        self.reconnect()

    def reconnect(self):
        self._producer = Producer(self._config)

    def send(self, count):
        points = self._random.choice(CENTERS, count) + self._random.normal(size=(count, 2))
        weights = self._random.integers(1, 5, count)
        messages = [
            json.dumps({"x": x, "y": y, "w": w})
            for (x, y), w in zip(points.tolist(), weights.tolist(), strict=True)
        ]
        bad = self._random.binomial(count, self.bad_share)
        outcomes = []
        for index, message in enumerate(messages + ['{"x": 1'] * bad):
            self._producer.produce(
                self.topic,
                message,
                partition=index % self.partitions,
                on_delivery=lambda error, _: outcomes.append(error),
            )
        assert self._producer.flush(240) == 0
        assert not any(outcomes), set(map(str, outcomes))
        self.include(points, weights)
        self.bad += bad

    def include(self, points, weights):
        """Count points that reach the stream some other way."""
        self.count += len(points)
        self.weight += float(np.sum(weights))
        self.moment += np.asarray(weights) @ np.asarray(points)

    @contextmanager
    def flowing(self, rate=2000):
        """Keep sending about `rate` points a second in the background."""
        stop = threading.Event()

        def flow():
            while not stop.wait(0.05):
                self.send(max(1, rate // 20))

        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(flow)
            try:
                yield
            finally:
                stop.set()
            sending.result()

    def assert_summarised_by(self, summary):
        """A `CoresetStream` has the exact count and weight, and the mean to rounding."""
        assert (summary.count, summary.weight) == (self.count, self.weight)
        np.testing.assert_allclose(summary.mean, self.moment / self.weight, rtol=1e-10)
