"""The row loops of pruning and cross-validation."""
