"""Models in the nodes of a tree: fitting them, storing their values, and computing their losses."""
