"""A package, so that its shared service stops when these tests end."""
