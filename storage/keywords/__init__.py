"""The keywords learner's tables: the word-to-query index, and the terms' profiles."""
