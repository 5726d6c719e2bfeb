"""Rules against a pruned decision tree."""
