"""The compiled loops. They check nothing: callers pass writable C arrays of the right type."""
