"""Lists every reduct of a table, under a measure that only falls as features are added.

No such measure is a plain hitting-set problem over conflicts: squares add up across features, entropy
also counts neighbours of the same label, and a tolerance lets any few pairs stay. So the method's own
counter judges each subset, and the sets to hit are learned from the subsets that it turns down.
"""

#: There can be exponentially many reducts. So many come in seconds, and are more than anyone reads.
DEFAULT_LIMIT = 1_000
