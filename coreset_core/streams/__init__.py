"""Summaries that grow: the merge-and-reduce tree, the stream, and the store of keys and times."""
