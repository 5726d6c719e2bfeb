"""Learns a short list of rules from arrays of cells. It knows no names, words or units."""
