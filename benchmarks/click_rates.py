"""`p_click` against the simulator's true chances, with position k looked at one time in k."""

import tempfile

import numpy as np

from adtide.output import print_table
from storage.ads import reports
from storage.database import Database
from streams.simulator import Simulator
from tests.streams.ads.site import Site, predicted_and_true


def main():
    simulator = Simulator(7, shown=True, position_bias=1)
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Database.open(f"sqlite:///{folder}/adtide.db", create=True), use_clstm=False)
        site.learn(*simulator.batches(100_000, 1_000))
        predicted, true = predicted_and_true(site, simulator.world, queries=500)
        with site.db.read() as conn:
            looks = reports.read(conn).learner.looks
    fifths = enumerate(np.array_split(np.argsort(predicted), 5), 1)
    rows = [(number, float(predicted[part].mean()), float(true[part].mean())) for number, part in fifths]
    print_table(("fifth", "p_click", "true"), rows)
    print(f"Correlation {np.corrcoef(predicted, true)[0, 1]:.3f}. Looks at positions 1 to 4: {looks[:4]}.")


if __name__ == "__main__":
    main()
