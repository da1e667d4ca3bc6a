from ingest.ingester import Ingester
from ingest.sources.tail import Tail


class Stepped:
    """A tail that looks and commits only when it is told to."""

    def __init__(self, store, *paths):
        self.ingester = Ingester(store.store, print)
        self.warnings = []
        self.tail = Tail(list(paths), self.ingester.inbox, self.ingester.stored_sources(), self.warnings.append)
        self.look, self.commit = self.tail.scan, self.ingester.step

    def catch_up(self):
        for _ in range(2):  # a piece that another ingester overtook is read again
            self.look()
            while self.commit():
                pass

    def kill(self):
        self.tail.close()
        self.ingester.close()
