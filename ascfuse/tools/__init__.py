"""The commands `ascfuse` and `ascfuse-opt`."""
