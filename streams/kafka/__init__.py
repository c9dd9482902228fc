"""Kafka clients, topics and publishing, on kafka-python."""
