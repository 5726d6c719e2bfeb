"""The default reduct, and the best few features, beside backward elimination by boosting."""
