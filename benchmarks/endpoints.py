"""Time of each endpoint on a small and a large stream, and what queries cost ingest.

It starts a real Kafka broker, so it needs Java and Maven.
"""

import argparse
import io
import json
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.broker import Broker
from support.server import Server

QUERIES_PER_SECOND = 20
OBJECTIVES = ("k-median", "k-means", "k-line")


def blobs(count: int, dimension: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    centers = rng.normal(0, 10, (30, dimension)).astype(np.float32)
    return centers[rng.integers(30, size=count)] + rng.standard_normal((count, dimension), "f")


def npy_messages(points: np.ndarray) -> Iterator[bytes]:
    for batch in np.array_split(points, points.nbytes // 500_000 + 1):
        buffer = io.BytesIO()
        np.save(buffer, batch)
        yield buffer.getvalue()


def median_ms(call: Callable[[], None], repeats: int, before: Callable[[], None]) -> float:
    times = []
    for _ in range(repeats):
        before()
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def requests(sample: list[list[float]]) -> dict[str, tuple[str, object]]:
    """name: (path below the stream, body to post)."""
    return {
        **{f"clustering, {name}": (f"/clustering?objective={name}", None) for name in OBJECTIVES},
        "clustering, 15m window": ("/clustering?window=15m", None),
        "cost-curve": ("/cost-curve?ks=5,10,20", None),
        **{
            f"coreset, {f}": (f"/coreset?format={f}", None) for f in ("json", "csv", "npz", "bytes")
        },
        "assign, 100 points": ("/assign?k=20", sample),
        "cost, 20 centres": ("/cost?objective=k-median", {"centers": sample[:20]}),
    }


def time_endpoints(broker: Broker, count: int, dimension: int, repeats: int) -> Iterator[str]:
    topic, points = broker.create_topic(4), blobs(count, dimension)
    broker.produce(topic, npy_messages(points))
    flags = f"--dim {dimension} --window 1h --allow-publish --checkpoint-interval 1h"
    with Server(["--brokers", broker.address, "--topic", topic, *flags.split()]) as server:
        server.wait_count(topic, count)
        url, sample = f"/v1/streams/{topic}", points[:100].tolist()

        def timed(path: str, body: object, times: int, before=lambda: None) -> float:
            method, content = ("GET", None) if body is None else ("POST", json.dumps(body))

            def call() -> None:
                server.client.request(method, path, content=content).raise_for_status()

            return median_ms(call, times, before)

        def add_a_point() -> None:
            seen = server.get(url)["count"]
            server.client.post(f"{url}/points", json=sample[0]).raise_for_status()
            server.wait_count(topic, seen + 1)

        def row(name: str, changed: str, repeated: float) -> str:
            cells = f"{changed} | {repeated:.2f} | {repeated / health:.1f}"
            return f"| {count:,} x {dimension} | {name} | {cells} |"

        health = timed("/healthz", None, 40 * repeats)
        plain = {"status": url, "keys": f"{url}/keys", "rejections": f"{url}/rejections"}
        for name, path in {"healthz": "/healthz", "metrics": "/metrics", **plain}.items():
            yield row(name, "", timed(path, None, 10 * repeats))
        for name, (path, body) in requests(sample).items():
            changed = timed(f"{url}{path}&fresh=true", body, repeats, add_a_point)
            yield row(name, f"{changed:.1f}", timed(url + path, body, 10 * repeats))
        yield row("points, 100 points", "", timed(f"{url}/points", sample, repeats))


def ingest_rate(broker: Broker, topic: str, count: int, group: str, queried: bool) -> float:
    """Messages per second, from the first counted message to the last."""
    flags = ["--brokers", broker.address, "--topic", topic, "--group", group, "--dim", 8]
    url, done = f"/v1/streams/{topic}", threading.Event()
    with Server(flags) as server, ThreadPoolExecutor(64) as pool:

        def query() -> None:
            turn = 0
            while not done.wait(1 / QUERIES_PER_SECOND):
                turn += 1
                params = {"objective": OBJECTIVES[turn % 3], "k": 20 - turn % 4}
                pool.submit(server.client.get, f"{url}/clustering", params=params)

        first = server.wait_count(topic, 1)["count"]
        started = time.perf_counter()
        if queried:
            pool.submit(query)
        try:
            server.wait_count(topic, count)
            return max(count - first, 1) / (time.perf_counter() - started)
        finally:
            done.set()


def compare_ingest(broker: Broker, count: int, repeats: int) -> str:
    topic = broker.create_topic(4)
    messages = [
        json.dumps(row).encode() for row in blobs(10_000, 8).astype(float).round(3).tolist()
    ]
    broker.produce(topic, (messages[index % len(messages)] for index in range(count)))
    runs = [
        [ingest_rate(broker, topic, count, f"{topic}-{run}-{q}", q) for q in (False, True)]
        for run in range(repeats)
    ]
    quiet, queried = map(statistics.median, zip(*runs, strict=True))
    return f"| {quiet:,.0f} | {queried:,.0f} | {queried / quiet:.0%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny input, to check that it runs")
    quick = parser.parse_args().quick
    shapes = [(1000, 2)] if quick else [(10_000, 2), (10_000_000, 2), (200_000, 384)]
    with tempfile.TemporaryDirectory() as folder, Broker(folder, warm_jvm=not quick) as broker:
        print("| Stream | Request | After new data (ms) | Repeated (ms) | Repeated / healthz |")
        print("|---|---|--:|--:|--:|")
        for count, dimension in shapes:
            for row in time_endpoints(broker, count, dimension, repeats=1 if quick else 5):
                print(row, flush=True)
        print(f"\n| Messages/s | With {QUERIES_PER_SECOND} clustering queries/s | Share |")
        print("|--:|--:|--:|")
        print(compare_ingest(broker, 100_000 if quick else 6_000_000, repeats=1 if quick else 3))


if __name__ == "__main__":
    main()
