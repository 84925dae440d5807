"""Streaming coresets."""
