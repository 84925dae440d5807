"""Kafka messages to batches of points."""

from coreset_service.decode.batch import Batch, Rejection
from coreset_service.decode.decoder import Decoder
from coreset_service.decode.reasons import REASONS, RegistryUnavailable

__all__ = ["REASONS", "Batch", "Decoder", "RegistryUnavailable", "Rejection"]
