"""The ways in which a stream is interrupted."""

from confluent_kafka import KafkaException


class UnusableState(ValueError):
    """The stored state is damaged, newer or made for other settings. The stream stops."""


class Unavailable(OSError):
    """Something outside is missing for now. The stream says so and tries again."""


class TopicChanged(Unavailable):
    """A topic is no longer the one that the session started with."""


def cause_of(error: BaseException) -> str:
    """The error's message, on one line."""
    text = error.args[0].str() if isinstance(error, KafkaException) else str(error)
    return " ".join(text.split()) or type(error).__name__
