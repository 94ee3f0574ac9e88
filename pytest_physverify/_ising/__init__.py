"""The `verify_ising` fixture, its items and its shards."""
