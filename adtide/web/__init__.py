"""HTTP: the API, the metrics and the dashboard, served by a child process of the worker."""
