"""Bounds on input, set well above real use."""

MIB = 1024 * 1024

MAX_RECORD_BYTES = 64 * MIB
MAX_REQUEST_BYTES = 64 * MIB
MAX_REQUESTS_PER_MINUTE = 1200  # of one token
MAX_BILL_BYTES = 64 * MIB
MAX_NESTING = 200
MAX_UNPACKED_BYTES = 20 * 1024 * MIB
# Logs pack about 10 to 1. Far past that, a file is refused long before the size limit is reached.
MAX_PACKING_RATIO = 500
MAX_COUNT = 10**11

# How much text is parsed and committed at once. It bounds memory, and the length of a transaction.
BATCH_BYTES = 24 * MIB
MAX_BATCH_LINES = 500_000
# Bad lines past this many in one batch of a file are counted, not listed.
MAX_PROBLEMS = 10_000
# How many records are derived at once.
BATCH_RECORDS = 200_000

TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"


def is_too_deep(record: object) -> bool:
    level: list[object] = [record]
    for _ in range(MAX_NESTING):
        children = (
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        )
        level = [child for group in children for child in group if isinstance(child, dict | list)]
        if not level:
            return False
    return True
