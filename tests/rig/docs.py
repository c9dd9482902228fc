"""The examples in the manual, so that tests can run them as they are printed."""

import re

from tests.rig.cli import ROOT


def code_blocks(page, language):
    """The fenced blocks of that language in docs/`page`.md, in order."""
    text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
