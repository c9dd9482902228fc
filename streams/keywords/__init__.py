"""The keywords learner, and the suggester that makes lists from what it stores."""
