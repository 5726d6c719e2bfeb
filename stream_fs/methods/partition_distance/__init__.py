"""Intuitionistic fuzzy partition distance (ARIFPD, ARIFPD_AO).

On numbers no pair ever stops counting, so the reduct of a wide table can hold thousands of features, and
need a repair every few events. Such a reduct takes a route of its own, and any other those of `neighbours`.

formula → extremes (one point's visit) → toggling (a pass, a repair or a stream) → method
"""
