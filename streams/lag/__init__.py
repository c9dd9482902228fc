"""Lag: how far behind each stage is and whether it moves, worked out from Kafka and SQL, outside the worker."""
