"""Lowers tiled `asc` graphs to `ascendc`."""
