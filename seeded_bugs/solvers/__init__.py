"""Five small solvers, their 37 seeded bugs, and the checks that a user would write for them."""
