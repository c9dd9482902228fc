"""Stores a database of each kind in the present format, from simulated events. Run it once for each release."""

import gzip
import json
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from storage import catalogue, dead_letters, migrations
from storage.catalogue import Listing
from storage.database import Database
from storage.dead_letters import DeadLetter
from streams.simulator import Simulator, Sizes, to_json_lines
from tests.rig.cli import Cli
from tests.rig.postgres import Postgres, postgres_programs
from tests.stored.contents import FOLDER, FORGOTTEN, IN_INBOX, IN_WINDOW, WAITING, answers
from tests.streams.folding import feed, new_fold, put, views

_SMALL = {"keywords__topics": 4, "ads__clstm__embedding_size": 4, "ads__clstm__cell_size": 4}


def fill(url, folder):
    """What the database then holds and answers."""
    simulator = Simulator(1, Sizes(markets=2, brands=3, queries=60, users=20), click_rate=1)
    long_tail = [{"query": "cheap red tent", "user": f"u{number}"} for number in range(3)]
    lines = to_json_lines(simulator.events(600)) + "\n".join(map(json.dumps, long_tail)).encode()
    (folder / "log.jsonl").write_bytes(lines)
    cli = Cli(folder, db=url, **_SMALL)
    cli("learn", "log.jsonl")
    cli("forget", FORGOTTEN)
    with closing(Database.open(url)) as db:
        feed(db, new_fold(db), [IN_WINDOW, WAITING])
        put(db, [IN_INBOX])
        with db.write() as conn:
            catalogue.put(conn, [Listing("retired", "paused", "A retired ad", ["tent"])])
            catalogue.watch(conn, {"tent": True})
            dead_letters.add(conn, [DeadLetter("adtide.queries", 0, 7, 1, None, b"{", "broken-json", "cut off")])
            conn.exec_driver_sql("UPDATE leases SET holder = 'stored:1', expires = 0")
        asked = {"query": simulator.world.queries[0], "seed": "tent"}
        rows = {view: sorted([*key, count] for key, count in counts.items()) for view, counts in views(db).items()}
        return {"asked": asked, "answers": answers(db, **asked), "views": rows}


def main():
    target = FOLDER / migrations.HEAD
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        folder, url = Path(scratch), postgres.create_database()
        for kind, held in {"sqlite": fill(f"sqlite:///{folder}/a.db", folder), "postgres": fill(url, folder)}.items():
            (target / f"{kind}.json").write_text(json.dumps(held) + "\n")
        with closing(sqlite3.connect(folder / "a.db")) as source:
            source.execute("VACUUM")
        (target / "sqlite.db.gz").write_bytes(gzip.compress((folder / "a.db").read_bytes(), mtime=0))
        dump = [postgres_programs() / "pg_dump", "--format=custom", f"--file={target / 'postgres.dump'}", url]
        subprocess.run(dump, check=True)


if __name__ == "__main__":
    main()
