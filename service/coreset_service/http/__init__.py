"""The REST interface and the live page."""
