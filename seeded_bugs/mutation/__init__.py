"""`--physverify-mutate` turned on the project's own clean solvers, for results/mutation.md."""
