"""The cLSTM's settings. Light enough for the command line to import."""

from dataclasses import dataclass
from typing import Literal

from models.errors import UserError

Kind = Literal["local", "global", "composite"]


@dataclass(frozen=True)
class ClstmOptions:
    """The network's shape and how it is trained."""

    kind: Kind = "composite"
    """Which of the paper's three networks to build."""
    embedding_size: int = 128
    """Length of a word's or a user's vector (the paper's d_i)."""
    cell_size: int = 128
    """Length of an LSTM's state (the paper's d_c)."""
    shortcuts: bool = True
    """Add each LSTM's inputs to its output, so that a word seen once already points at its ad."""
    one_decoder: bool = True
    """Let both LSTMs share one vector for each ad."""
    balance: float = 0.4
    """The global network's share of the gradient that reaches the local one (the paper's c)."""

    max_words: int = 100_000
    """Words with a vector of their own; the least busy give way."""
    max_users: int = 50_000
    """Users with a vector of their own; the least busy give way."""
    max_ads: int = 20_000
    """Ads that the network scores; the least busy give way."""

    fit_examples: int = 700_000
    """Most examples that a fit from nothing trains on, over all its rounds."""
    tune_examples: int = 100_000
    """Most examples that a fine-tune trains on, over all its rounds."""
    fit_rounds: int = 8
    """Most passes that a fit makes over its clicks."""
    tune_rounds: int = 2
    """Most passes that a fine-tune makes over its clicks."""
    tune_pace: float = 0.4
    """A fine-tune's learning rates, as a share of a fit's."""
    patience: int = 5
    """With validation clicks, stop after this many rounds without a better likelihood."""
    batch_size: int = 2048
    """Examples in a step. A model that knows few clicks takes smaller batches."""
    sampled_ads: int = 2048
    """Ads drawn into a full batch's softmax, beside those clicked in it."""
    learning_rate: float = 0.001
    """RMSProp's step for the LSTMs' matrices."""
    row_learning_rate: float = 0.028
    """RMSProp's step for the vectors of words, users and ads."""
    anneal: bool = True
    """Lower both learning rates to zero over the budget."""
    spread: float = 0.03
    """The standard deviation of the noise in a new word's or user's vector."""
    weight_decay: float = 0.5
    """How fast a vector shrinks in each step that reads it, as a multiple of the learning rate."""
    dropout: float = 0.25
    """Share of the vectors' entries that are zeroed in training."""
    unknown_rate: float = 0.04
    """Share of words and users hidden in training, which trains the fallback for unknown ones."""
    repeat_power: float = 0.5
    """A user's n clicks on one ad for one query weigh n to this power."""
    max_repeats: int = 9
    """A named user's clicks on one ad for one query count up to this many, so that nobody can capture a query."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where to train; `auto` takes a GPU when there is one."""
    seed: int = 0
    """Fixes the starting weights and the order of the examples."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in ("balance", "repeat_power", "weight_decay"):
                if not 0 <= value <= 1:
                    raise UserError(f"The cLSTM's {name} must be from 0 to 1, not {value}.")
            elif name in ("dropout", "unknown_rate"):
                if not 0 <= value < 1:
                    raise UserError(f"The cLSTM's {name} must be from 0 to under 1, not {value}.")
            elif name != "seed" and type(value) in (int, float) and not value > 0:
                raise UserError(f"The cLSTM's {name} must be above 0, not {value}.")
        if self.shortcuts and self.embedding_size > self.cell_size:
            raise UserError("With shortcuts, the cLSTM's cell_size must be at least its embedding_size.")

    @property
    def heads(self) -> str:
        """The paper's subscript of each LSTM in this network: l for local, g for global."""
        return {"local": "l", "global": "g", "composite": "lg"}[self.kind]

    def decoder(self, head: str) -> tuple[str, str]:
        """The names of the matrix and the bias that decode a head."""
        owner = self.heads[0] if self.one_decoder else head
        return f"W_{owner}", f"b_{owner}"


PAPER = ClstmOptions(
    embedding_size=300,
    cell_size=600,
    shortcuts=False,
    one_decoder=False,
    balance=0.7,
    fit_examples=20_000_000,
    fit_rounds=100,
    batch_size=512,
    sampled_ads=512,
    row_learning_rate=0.01,
    anneal=False,
    spread=1.0,
    weight_decay=0.0,
    dropout=0.0,
    repeat_power=1.0,
    max_repeats=1_000_000,
)
"""The paper's settings: no shortcuts or dropout, every click weighs 1, and patience ends the fit."""
