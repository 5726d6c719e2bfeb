"""What the five published methods share: each sums something over pairs of rows, and keeps the sums exact.

rows → points (distinct rows, in tiles) → a method's scan → totals → tracker (keeps them current)
"""
