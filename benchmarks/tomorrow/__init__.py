"""How the default method's features fare on rows from another time, and of other entities."""
