"""One module for each command. Heavy imports go inside the functions, so that `--help` is quick."""
