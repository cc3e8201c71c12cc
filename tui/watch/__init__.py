"""Show somebody's own agent loop as cards, by standing between it and its model."""
