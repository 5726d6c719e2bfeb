"""Watches a table and its reduct for what needs attention. `watch` is the way in, and `chart` the test."""
