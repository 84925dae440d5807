import json
import time
from datetime import UTC, datetime

import numpy as np

AIRPORT, STADIUM, OLD_MARKET = (-9.134, 38.774), (-9.185, 38.753), (-9.30, 38.60)
CORNERS = [(-9.25 + 0.02 * n, 38.70) for n in range(8)]
PORTO = (-8.61, 41.15)
WINDOW = 60  # the guide's 15 minutes, scaled down so that the test can wait for the clock


def rides(city, place, count, at):
    when = datetime.fromtimestamp(at, UTC).isoformat()
    spots = np.random.default_rng(count).normal(place, 0.0005, (count, 2)).tolist()
    return [
        json.dumps({"ride": {"city": city, "at": when}, "pickup": {"lon": lon, "lat": lat}})
        for lon, lat in spots
    ]


def near(clusters, place):
    return [c for c in clusters if np.abs(np.subtract(c["center"], place)).max() < 0.003]


def test_a_crowd_comes_and_goes_and_the_airport_keeps_its_id(broker, serve, code_in):
    topic = broker.create_topic(2)
    with serve(code_in("hot-spots", "toml"), topic, "--window", WINDOW) as server:
        server.wait_ready()

        def lisbon():
            params = {"key": "Lisbon", "window": WINDOW, "fresh": True}
            return server.get("/v1/streams/rides/clustering", **params)["clusters"]

        now = time.time()
        usual = rides("Lisbon", OLD_MARKET, 500, now - 3600) + rides("Porto", PORTO, 900, now)
        for at in (now - 1, now + 40):  # the second half keeps a slow test's window filled
            usual += rides("Lisbon", AIRPORT, 400, at)
            usual += [ride for place in CORNERS for ride in rides("Lisbon", place, 60, at)]
        broker.produce(topic, usual)
        server.wait_count("rides", len(usual))
        before = lisbon()
        assert near(before, AIRPORT) and not near(before, OLD_MARKET) + near(before, PORTO)
        airport_id = max(near(before, AIRPORT), key=lambda c: c["weight"])["id"]

        broker.produce(topic, rides("Lisbon", STADIUM, 300, time.time() - WINDOW + 10))
        server.wait_count("rides", len(usual) + 300)
        during = lisbon()
        (crowd,) = near(during, STADIUM)
        assert round(crowd["weight"]) == 300 and 50 < crowd["radius"] < 200  # metres
        assert crowd["id"] not in [cluster["id"] for cluster in before]
        assert [cluster["id"] for cluster in near(during, AIRPORT)] == [airport_id]

        def crowd_has_gone():
            clusters = lisbon()
            assert airport_id in [cluster["id"] for cluster in near(clusters, AIRPORT)]
            return not near(clusters, STADIUM)

        server.wait(crowd_has_gone)
