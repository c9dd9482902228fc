"""The ads learner, the trainer of its cLSTM, and the ranker that answers from what they store."""
