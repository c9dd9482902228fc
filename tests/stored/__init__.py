"""Small databases as past releases wrote them, which every later version must open whole."""
