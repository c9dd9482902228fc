from streams import allowance


def test_it_starts_full_however_young_the_machine_is_and_saves_up_to_its_most(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(allowance, "monotonic", lambda: clock[0])
    allowed = allowance.Allowance(rate=2, most=5)
    assert allowed.left() == 5
    allowed.spend(7)
    left = []
    for clock[0] in (0.5, 2, 100):
        left.append(allowed.left())
    assert left == [0, 2, 5]
