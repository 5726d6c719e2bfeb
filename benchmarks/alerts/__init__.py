"""How soon alerts come, and how seldom falsely, beside River's ADWIN."""
