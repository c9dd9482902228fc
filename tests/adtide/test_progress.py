import sys

from adtide import progress


def test_a_terminal_gets_a_bar_in_which_a_name_stays_text(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress("[red]log") as show:
        show(0.5, "12 rows")
    shown = capsys.readouterr().err
    assert all(part in shown for part in ("[red]log", "50%", "12 rows"))


def test_anything_else_gets_a_line_now_and_then(monkeypatch, capsys):
    with progress.progress("log") as show:
        show(0.25, "6 rows")
        monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
        show(0.5, "12 rows")
    assert capsys.readouterr().err == "log: 50%, 12 rows\n"
