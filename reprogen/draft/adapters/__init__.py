"""Stand in for what libraries did during the run."""
