"""Real services and processes for the tests and benchmarks. The fixtures are in conftest.py."""
