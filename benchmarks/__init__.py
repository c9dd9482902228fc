"""Timings of adtide beside its peers. Each module runs with `python -m`."""
