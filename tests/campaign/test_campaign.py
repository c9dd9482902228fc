import pytest

from tests.campaign.campaign import run_campaign
from tests.campaign.sabotage import SAFEGUARDS, copy_without

KINDS = 13


def test_one_fault_of_each_kind_leaves_the_graph_exact_and_the_topics_right(tmp_path, postgres):
    result = run_campaign(tmp_path, "postgres", faults=KINDS, events=20_000, seed=1)
    assert result.problems == []
    assert len(+result.faults) == KINDS


@pytest.mark.parametrize("safeguard", SAFEGUARDS)
def test_each_safeguard_can_still_be_switched_off_in_a_copy(tmp_path, safeguard):
    copy = copy_without(safeguard, tmp_path)
    assert all(old not in (copy / name).read_text() for name, old, _ in SAFEGUARDS[safeguard])
