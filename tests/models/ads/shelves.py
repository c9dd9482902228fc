class MemoryShelf(dict):
    def fetch(self, keys):
        return [self.get(key, b"") for key in keys]

    def put(self, rows):
        self.update(rows)
