"""Fuzzy dependency over multiset-valued cells (FRIC, MFRIC).

A point's *rivals* are the points of other labels, and the measure needs only its nearest ones: those that
disagree with it on the fewest features. Cells and counts are held as bitmaps over points, one for each bit.

agreement (who agrees on one feature) → nearest (on a subset) → groups (which share them) →
survey (totals), candidates (totals with one more feature) or standing (follows changes)
"""
