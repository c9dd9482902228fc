"""What the learners report of their models."""

from storage.database import Connection
from storage.keywords import terms
from streams.duties import KEYWORDS


def trained(conn: Connection) -> dict[str, float]:
    """When each learner's model was made."""
    made = {KEYWORDS: terms.report(conn).updated}
    return {name: moment for name, moment in made.items() if moment}
