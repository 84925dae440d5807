"""Kafka messages to batches of points."""
