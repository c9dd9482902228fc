"""Sending logs to Kafka: `pace` orders and times the events, `records` packs them, and `sender` delivers them."""
