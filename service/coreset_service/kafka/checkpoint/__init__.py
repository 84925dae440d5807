"""Partitions to and from the compacted state topic."""
