"""Four clean Ising samplers, their bugs, and the calibration of the statistical checks."""
