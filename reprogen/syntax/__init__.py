"""Programs as libcst trees, made for many small edits: marks, scopes, building and pruning."""
