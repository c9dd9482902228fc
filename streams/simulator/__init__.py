"""Simulated search traffic with a planted truth, for the demo, the tests and the benchmarks."""

from streams.simulator.traffic import Simulator, to_json, to_json_lines
from streams.simulator.world import Sizes, World

__all__ = ["Simulator", "Sizes", "World", "to_json", "to_json_lines"]
