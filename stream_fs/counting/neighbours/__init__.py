"""Counts pairs of rows that are near each other. A pair weighs what a method's *formula* says.

Four routes lead to the same totals, and `counter` picks one:

- A `scan` compares points a tile at a time: index → querying → sweeping (a pass) or tracked (a stream).
- `merging` scans one point for all rows that are equal on a small subset.
- `partitions` compares no pairs, where the features split the rows into blocks of equals.
- `listed` keeps the pairs that still count, so that each feature added touches only those that change.
"""
