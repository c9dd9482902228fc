"""From the input topics to the inbox, each record exactly once."""
