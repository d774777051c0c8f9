"""The seeds of a random test. FATLINK_TEST_SEED names the first."""

import os

from support.toolchain import THOROUGH

FIRST_SEED = int(os.environ.get("FATLINK_TEST_SEED", "0"))


def seeds(usual, thorough):
    return range(FIRST_SEED, FIRST_SEED + (thorough if THOROUGH else usual))
