"""The composite LSTM as torch's tutorials would have it: `nn.LSTM`, a full softmax and torch's RMSprop."""

import polars as pl
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence

from models.clstm.network import scale_gradient
from models.clstm.options import PAPER
from models.clstm.vocabulary import Vocabulary
from models.words import split_words


class PlainClstm(nn.Module):
    def __init__(self, clicks: pl.DataFrame, learning_rate: float) -> None:
        super().__init__()
        words = [word for query in clicks["query"] for word in split_words(query)]
        self.words, self.users, self.ads = (
            Vocabulary(distinct := list(dict.fromkeys(names)), [1] * len(distinct))
            for names in (words, clicks["user"].drop_nulls(), clicks["ad"])
        )
        d_i, d_c = PAPER.embedding_size, PAPER.cell_size
        self.word_vectors = nn.Embedding(len(self.words), d_i, padding_idx=0)
        self.user_vectors = nn.Embedding(len(self.users), d_i, padding_idx=0)
        self.local_lstm, self.global_lstm = nn.LSTM(d_i, d_c), nn.LSTM(d_i, d_c)
        self.local_to_global = nn.Linear(d_c, d_i)
        self.local_head, self.global_head = nn.Linear(d_c, len(self.ads)), nn.Linear(d_c, len(self.ads))
        self.optimiser = torch.optim.RMSprop(self.parameters(), lr=learning_rate)

    def inputs(self, clicks: pl.DataFrame) -> tuple[Tensor, Tensor, Tensor]:
        """Users, padded words and lengths, a row for each click."""
        queries = [torch.from_numpy(self.words.rows(split_words(query) or [query])) for query in clicks["query"]]
        users = torch.from_numpy(self.users.rows(clicks["user"]))
        return users, pad_sequence(queries, batch_first=True), torch.tensor([len(query) for query in queries])

    def forward(self, users: Tensor, words: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        vectors = self.word_vectors(words[:, : lengths.max()])
        h_l = self.local_lstm(pack_padded_sequence(vectors, lengths, batch_first=True, enforce_sorted=False))[1][0][0]
        q = self.local_to_global(scale_gradient(h_l, PAPER.balance))
        h_g = self.global_lstm(torch.stack([self.user_vectors(users), q]))[1][0][0]
        return self.local_head(scale_gradient(h_l, 1 - PAPER.balance)), self.global_head(h_g)

    def train_round(self, inputs: tuple[Tensor, ...], ads: Tensor, batch_size: int) -> None:
        for batch in torch.randperm(len(ads)).split(batch_size):
            self.optimiser.zero_grad()
            heads = self(*(column[batch] for column in inputs))
            sum(nn.functional.cross_entropy(logits, ads[batch]) for logits in heads).backward()
            self.optimiser.step()

    @torch.no_grad()
    def rank(self, asks: pl.DataFrame, top: int) -> list[list[str]]:
        logits = self(*self.inputs(asks))[1][:, 1:]
        return [[self.ads.names[row + 1] for row in best] for best in logits.topk(top).indices.tolist()]
