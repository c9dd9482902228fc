"""`adtide run`: the Faust app, and the child processes that it drives."""
