"""A deadline for librdkafka calls that can outlast their own timeout after a broker restart."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait

from coreset_service.kafka.errors import Unavailable


class Stalled(Unavailable):
    """The call is still running, so its client must not be used again."""


def call_within(seconds: float, what: str, call: Callable[[], object]) -> None:
    outcome: Future[object] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name=what, daemon=True).start()
    if not wait([outcome], seconds).done:
        raise Stalled(f"{what} got no answer from Kafka")
    outcome.result()
