"""The mathematics: values in, values out, and no I/O."""
