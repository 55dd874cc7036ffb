"""A lock on a folder of an object store, made of nothing but whole objects and true listings.

A run writes a claim and then lists the claims. Of two that start together, at least one sees the
other and withdraws. A claim is renewed while its run lives, and one that has lapsed is deleted.
"""

import os
import threading
import time
import uuid
from contextlib import suppress

from motherlode.pipelines.stores.bucket import Bucket

TERM = 120.0  # seconds that a killed run keeps others out
_CLAIM = ".lock-"


class Lease:
    def __init__(self, folder: str) -> None:
        """Raises BlockingIOError if another run holds it."""
        self._bucket, self._folder = Bucket.of(folder), folder
        self._path = os.path.join(folder, f"{_CLAIM}{uuid.uuid4().hex}")
        self._ended, self._guard = threading.Event(), threading.Lock()
        self._is_lost, self._renewed = False, 0.0
        self._bucket.check_exists()
        try:
            self._claim()
            self._clear_others()
        except BaseException:
            self.close()
            raise
        threading.Thread(target=self._keep, daemon=True).start()

    def renew(self) -> None:
        """Once it returns, no other run can take over for a whole term."""
        with self._guard:
            if self._is_lost or self._ended.is_set() or not self._bucket.is_file(self._path):
                self._is_lost = True
                raise BlockingIOError
            before = self._renewed
            self._claim()
            # After a long pause, another run may have judged the claim lapsed in that very moment.
            self._is_lost = time.time() - before > TERM
            if self._is_lost:
                raise BlockingIOError

    def close(self) -> None:
        with self._guard, suppress(OSError):  # it will lapse
            self._ended.set()
            self._bucket.remove(self._path)

    def _claim(self) -> None:
        started = time.time()
        with self._bucket.create(self._path):
            pass
        self._renewed = started

    def _clear_others(self) -> None:
        """Ages are by the store's clock, which is the same for all."""
        claims = {
            entry.address: entry.changed
            for entry in self._bucket.entries(self._folder)
            if os.path.basename(entry.address).startswith(_CLAIM)
        }
        now = claims.pop(self._path, None)
        if now is None or any(now - changed <= TERM + 1 for changed in claims.values()):
            raise BlockingIOError
        self._bucket.each(self._bucket.remove, claims)

    def _keep(self) -> None:
        while not self._ended.wait(TERM / 8):
            with suppress(OSError):  # the commit will say
                self.renew()
