"""A real single-node Apache Kafka on loopback, for the demo, the tests and trying things out."""

from streams.broker.address import running_broker

__all__ = ["running_broker"]
