"""The four published methods whose measure only falls as features are added.

A pair of rows weighs what a *formula* says. Three routes lead to the same totals:

- A `scan` compares points a tile at a time. Of the three, it alone follows a stream.
  index → shortlists (drawn up `together`) → visiting → sweeping (a pass) or standing (a stream) → merging
- `partitions` compares no pairs, where the features split the rows into blocks of equals.
- `listed` keeps the pairs that still count, so that each step of a search touches only those that change.

`surveyor` picks the route, and `reduction` grows and prunes the reduct.
"""
