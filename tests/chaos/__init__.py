"""The chaos run: users at work (load.py), faults (faults.py), and then the promises (audit.py).

The seed fixes each user's jobs, and the faults with the pauses between them. Where a fault lands still varies.
"""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed

from chaos.audit import Audit
from chaos.faults import Faults
from chaos.load import Load

USERS = 3
# Seconds. The longest that the next fault waits for the users to get anything done.
STALL = 1


class Chaos:
    """`weights` says how often each fault of Faults comes, and `pause` is the mean of the seconds between them."""

    def __init__(self, stoker, seed, weights, pause, disk=None):
        print(f"to repeat this run, set STOKER_TEST_SEED={seed}")
        self.stoker = stoker
        self.generator = random.Random(seed)
        self.weights = weights
        self.pause = pause
        self.faults = Faults(stoker, disk)
        self.load = Load(stoker, self.faults)
        self.outcomes = Counter()

    def round(self, **wanted):
        """Goes on until each of these faults has struck so often, checks every job, and deletes them all."""
        goal = self.faults.counts + Counter(wanted)
        self.load.begin()
        with ThreadPoolExecutor(USERS) as pool:
            users = [pool.submit(self.load.work, self.generator.getrandbits(64)) for _ in range(USERS)]
            try:
                self._harass(random.Random(self.generator.getrandbits(64)), goal, users)
            finally:
                self.load.end()
                self.faults.heal()
            accepted = [work for user in as_completed(users) for work in user.result()]
        self.outcomes += Audit(self.stoker, self.load, self.faults).run(accepted)
        print(f"faults: {dict(self.faults.counts)}\njobs: {dict(self.outcomes)}")

    def _harass(self, generator, goal, users):
        while goal - self.faults.counts and not any(user.done() for user in users):
            (name,) = generator.choices(list(self.weights), self.weights.values())
            # This keeps the pace of a slow machine. Faults that do not wait hit a server that is recovering.
            if generator.random() < 0.5:
                self.load.await_progress(STALL)
            time.sleep(generator.expovariate(1 / self.pause))
            self.faults.strike(name, random.Random(generator.random()))
