"""Watches a table and its reduct for what needs attention. `watch` is the way in, and `chart` the test.

The kernels' cache is not named after this folder, so a kernel here draws on nothing outside its own file.
"""
