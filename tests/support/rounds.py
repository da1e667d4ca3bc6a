"""How many seeds a seeded test tries."""

import os

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 1))
