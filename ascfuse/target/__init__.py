"""The chips and their instructions as data, read by the compiler and the simulator alike."""
