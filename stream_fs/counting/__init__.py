"""Exact sums over pairs of rows, which are all that the published methods need of a table.

rows → points (distinct rows, in tiles) → a `Counter`, of `neighbours` or of `rivals` → totals
"""
