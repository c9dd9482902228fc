"""The front doors: command line, settings, HTTP and the demo."""
