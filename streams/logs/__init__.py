"""The one reader of log files, behind `check`, `learn`, `replay` and `evaluate`. Start at `reader`."""
