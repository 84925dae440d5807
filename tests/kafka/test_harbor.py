"""The main job: real rows from an outside producer, through real Kafka, to answers over HTTP."""

import csv
import gzip
import json
from importlib.resources import files

import numpy as np

from coreset_core import CoresetStream
from support.server import Server

BAD = {
    "malformed": b"not json",
    "null_value": None,
    "missing_field": b'{"lon": -74.0}',
    "wrong_length": b"[1, 2, 3]",
    "not_finite": b'{"lon": NaN, "lat": 40.5}',
    "too_large": b'{"lon": 1e200, "lat": 40.5}',
}


def cost(points, centers, directions):
    """The sum of distances to the nearest point or line, in plain NumPy."""
    nearest = np.full(len(points), np.inf)
    for center, basis in zip(centers, directions, strict=True):
        basis, offsets = np.reshape(basis, (-1, 2)), points - center
        nearest = np.minimum(nearest, np.linalg.norm(offsets - offsets @ basis.T @ basis, axis=1))
    return nearest.sum()


def test_harbor_with_bad_messages_mixed_in(broker):
    text = gzip.decompress((files("coreset_service") / "data/harbor.csv.gz").read_bytes()).decode()
    rows = [
        row | {"lon": float(row["lon"]), "lat": float(row["lat"])}
        for row in csv.DictReader(text.splitlines())
    ]
    messages = list(map(json.dumps, rows))
    for position in range(170_000, 0, -10_000):
        messages[position:position] = BAD.values()
    topic = broker.create_topic(4)
    broker.produce(topic, messages)

    with Server(["--brokers", broker.address, "--topic", topic, "--fields", "lon,lat"]) as server:
        status = server.wait_count(topic, 172_679)
        assert (status["count"], status["complete"]) == (172_679, True)
        assert status["rejected"] == dict.fromkeys(BAD, 17)
        answers = {
            (objective, k): server.get(
                f"/v1/streams/{topic}/clustering", objective=objective, k=k, fresh=True
            )
            for objective, k in [("k-median", 20), ("k-line", 5)]
        }

    points = np.array([[row["lon"], row["lat"]] for row in rows])
    for (objective, k), answer in answers.items():
        everything = CoresetStream(k=k, objectives=[objective], size=len(points))
        everything.update(points)
        assert len(everything.coreset().points) >= len(np.unique(points, axis=0))
        best, clusters = everything.solve(objective), answer["clusters"]
        served = cost(points, [c["center"] for c in clusters], [c["directions"] for c in clusters])
        assert (answer["count"], len(clusters)) == (172_679, k)
        assert served <= 1.05 * cost(points, best.centers, best.directions)
