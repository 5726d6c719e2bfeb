"""Turns topics that users already have into events, exactly once.

    topics → merge → decoding → a format (debezium, rows, events) → waiting room → relay → events

Only `merge` and `relay` talk to Kafka. `translator` joins the steps between them.
Within `debezium`, `changes` reads a message, `truncates` orders it, `shapes` and `primary_keys` follow
ALTER TABLE, and `identities` finds its row.
"""
