"""Everything that moves: log readers, Kafka, the fold and the learners' loops."""
