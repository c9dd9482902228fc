"""The composite LSTM of Kong et al. (2016), made to learn on a stream."""
