"""Fine-tuning on a stream, and the versions that it leaves."""

import numpy as np
import polars as pl
import pytest

from models.ads.tuning import reciprocal_ranks
from models.clstm import training
from models.clstm.model import Clstm
from models.events import IS_CLICK
from storage import ads
from storage.ads import reports, versions
from streams.simulator import Simulator
from tests.streams.ads.site import SMALL, Site, clicks, pass_time
from tests.streams.folding import feed, take_lease


@pytest.fixture
def simulator():
    return Simulator(5, SMALL, click_rate=0.8)


@pytest.fixture
def trained(site, simulator):
    feed(site.db, site.fold, simulator.events(4_000))
    site.learner.settle()
    site.trainer.step()
    return site


def stream(site, simulator, steps):
    for events in simulator.batches(steps * 700, 700):
        site.learn(events)
        site.trainer.step()


def report(site):
    with site.db.read() as conn:
        return reports.read(conn)


def live_model(site):
    return versions.load(site.db, report(site).model, site.options.clstm)[0]


def test_the_first_model_is_trained_on_the_stream_and_judged_before_it_goes_live(db, simulator):
    site = Site(db)
    stream(site, simulator, 1)
    assert report(site).model is None
    stream(site, simulator, 1)
    assert site.rank("anything").model == report(site).model == report(site).trainer.accepted == 1


def test_after_a_shift_drift_starts_fine_tunes_that_recover_while_a_frozen_model_does_not(
    trained, simulator, monkeypatch
):
    frozen = live_model(trained)
    before = reciprocal_ranks(frozen, simulator.events(2_000).filter(IS_CLICK)).mean()
    stream(trained, simulator, 2)
    assert report(trained).model == 1
    simulator.world.shift()
    stream(trained, simulator, 5)
    assert report(trained).trainer.drifts >= 1
    assert report(trained).model > 1
    pass_time(monkeypatch, 1_000)
    stream(trained, simulator, 2)
    later = simulator.events(2_000).filter(IS_CLICK)
    assert reciprocal_ranks(frozen, later).mean() < before - 0.1
    assert reciprocal_ranks(live_model(trained), later).mean() > reciprocal_ranks(frozen, later).mean() + 0.1


def test_new_words_users_and_ads_are_learnt_on_the_timer(trained, monkeypatch):
    for wave in range(2):
        trained.learn(clicks("kayak", "boat", 400, name=f"new{wave}"))
        pass_time(monkeypatch, 1_000)
        trained.trainer.step()
    model = live_model(trained)
    assert ("kayak" in model.words, "new0boat1" in model.users, "boat" in model.ads) == (True, True, True)


def test_a_candidate_that_is_worse_on_later_clicks_is_refused(trained, simulator):
    misleading = simulator.events(4_000).filter(IS_CLICK).with_columns(pl.col("ad").shuffle(1))
    trained.learn(misleading)
    trained.trainer.fine_tune()
    stream(trained, simulator, 1)
    assert (report(trained).model, report(trained).trainer.refused) == (1, 1)


def test_weights_that_are_not_finite_never_go_live(trained, simulator, monkeypatch):
    def diverge(weights, *_):
        yield {name: array * np.nan for name, array in weights.items()}, 1

    monkeypatch.setattr(training, "rounds", diverge)
    pass_time(monkeypatch, 1_000)
    stream(trained, simulator, 2)
    assert (report(trained).model, report(trained).trainer.refused) == (1, 1)
    feed(trained.db, trained.fold, simulator.events(2_000))
    trained.learner.settle()
    assert report(trained).model == 1
    assert np.isfinite([ranked.score for ranked in trained.rank("shoes").ads]).all()


def test_a_pinned_model_stays(trained, simulator, monkeypatch):
    simulator.world.shift()
    trained.learn(simulator.events(2_000))
    trained.trainer.fine_tune()
    with trained.db.write() as conn:
        versions.choose(conn, None, pinned=True)
    pass_time(monkeypatch, 1_000)
    stream(trained, simulator, 3)
    feed(trained.db, trained.fold, simulator.events(1_000))
    trained.learner.settle()
    assert trained.rank("shoes").model == 1


def test_neither_a_rollback_nor_a_waiting_candidate_brings_an_erased_user_back(trained, simulator):
    feed(trained.db, trained.fold, simulator.events(1_000))
    trained.learner.settle()
    simulator.world.shift()
    trained.learn(simulator.events(2_000))
    trained.trainer.step()
    trained.trainer.fine_tune()
    assert "u0" in live_model(trained).users
    with trained.db.write() as conn:
        ads.erase(conn, "u0")
    stream(trained, simulator, 2)
    with trained.db.read() as conn:
        stored = [found.version for found in versions.listed(conn)]
    assert len(stored) >= 2
    assert not any("u0" in versions.load(trained.db, version, trained.options.clstm)[0].users for version in stored)


def test_a_model_is_not_stored_over_a_choice_made_meanwhile(trained):
    lease, model, stale = take_lease(trained.db, "trainer"), Clstm(trained.options.clstm), (versions.Live(), 0)
    with pytest.raises(versions.OvertakenError):
        versions.promote(trained.db, lease, model, versions.Origin("timer", 1), stale, 5, pytest.fail)
    with trained.db.read() as conn:
        assert [found.version for found in versions.listed(conn)] == [1]


def test_without_the_clstm_nothing_is_trained(sqlite_db, simulator):
    site = Site(sqlite_db, use_clstm=False)
    feed(site.db, site.fold, simulator.events(1_000))
    site.learner.settle()
    stream(site, simulator, 2)
    assert site.rank("shoes").model is None
    assert site.rank("shoes").ads
