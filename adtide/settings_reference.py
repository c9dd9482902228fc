"""The settings page of the manual, written from the code: `python -m adtide.settings_reference`."""

import ast
import dataclasses
import inspect
from collections.abc import Iterator
from itertools import pairwise

import msgspec

from adtide.settings import Settings
from streams.options import Topic, TopicOptions

_INTRODUCTION = f"""# Settings

A setting comes from the command line, else from an `ADTIDE_*` variable, else from `adtide.toml` in the working
directory (or the file that `ADTIDE_CONFIG` names). In a variable, two underscores lead into a table:
`ADTIDE_STREAM__PARTITIONS=8` is `partitions` under `[stream]`. An unknown key is an error, and an unknown
variable gets a note on standard error.

```toml
broker = "kafka-1:9092,kafka-2:9092"
db = "postgresql://adtide@db/adtide"

[stream]
partitions = 8
```

`TOPIC` is one of {", ".join(f"`{topic}`" for topic in Topic)}.
`make reference` writes this page from the code.
"""


def page() -> str:
    return "\n".join([_INTRODUCTION, *_table((), Settings.model_construct())])


def _table(path: tuple[str, ...], defaults: object) -> Iterator[str]:
    yield f"## `[{'.'.join(path)}]`\n" if path else "## Top level\n"
    yield "| Key | Default | Meaning |\n|---|---|---|"
    for name, meaning in _docstrings(type(defaults)):
        if not dataclasses.is_dataclass(value := getattr(defaults, name)):
            default = "" if value in (None, (), {}) else f"`{msgspec.json.encode(value, enc_hook=str).decode()}`"
            yield f"| `{name.removeprefix('as_')}` | {default} | {' '.join(meaning.split())} |"
    yield ""
    for name, value in vars(defaults).items():
        if dataclasses.is_dataclass(value):
            yield from _table((*path, name), value)
        elif not path and name == "topics":
            yield from _table((name, "TOPIC"), TopicOptions())


def _docstrings(settings: type) -> Iterator[tuple[str, str]]:
    """Each field that has a string on the line below it, with that string."""
    [definition] = ast.parse(inspect.getsource(settings)).body
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(meaning))):
                yield name, meaning


if __name__ == "__main__":
    print(page(), end="")
