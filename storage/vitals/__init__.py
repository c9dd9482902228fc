"""How the system is doing: who runs, how far each stage has come, and the recent history of that."""
