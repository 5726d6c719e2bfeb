"""The pairs that still count, kept from one step of a search to the next.

Each pair has its gap on the settled features. The other features are *open*, and lie side by side in
lanes. A step changes the gap of few pairs, and only those are compared again on the open features.
"""
