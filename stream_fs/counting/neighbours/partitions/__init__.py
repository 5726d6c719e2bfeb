"""Totals without pairs, where features split the rows into blocks of equals, as complete categories do.

members (points, with small codes) → splitting (into blocks) → tallies → crisp (a plan's totals)
"""
