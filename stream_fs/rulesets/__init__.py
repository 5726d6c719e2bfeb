"""Decision rules in a table's own words and units, to read, export and classify by."""
