"""Counts each row's nearest *rivals*: the rows of other labels that disagree with it on the fewest features.

Cells and counts are held as bitmaps over points, one for each bit.

agreement (who agrees on one feature) → nearest (on a subset) → groups (which share them) →
sweeping (totals), candidates (totals with one more feature) or tracked (follows changes) → counter
"""
