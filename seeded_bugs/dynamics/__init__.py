"""A small exact method for Heisenberg dynamics, and its ten seeded bugs."""
