"""`adtide demo`: a private Kafka and a real worker, fed simulated traffic and watched from outside."""
