"""Say whether a program fails as the original did, and for the same reason."""
