import hashlib

from council.errors import CouncilError


class MemoryBlobs:
    """`Blobs` in a dict, counting the bytes that cross it."""

    def __init__(self):
        self.stored = {}
        self.bytes_put = self.bytes_got = 0

    def put(self, data):
        digest = hashlib.sha256(data).hexdigest()
        self.stored[digest] = data
        self.bytes_put += len(data)
        return digest

    def get(self, digest):
        if digest not in self.stored:
            raise CouncilError(f"Chunk {digest} is gone.")
        self.bytes_got += len(self.stored[digest])
        return self.stored[digest]

    def keep(self, digests):
        return all(digest in self.stored for digest in digests)
