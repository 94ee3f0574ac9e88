"""Nine bugs in numerical methods, each beside its clean control."""
