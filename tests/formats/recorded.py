"""What the recorded databases were made with."""

from datetime import UTC, datetime
from pathlib import Path

HERE = Path(__file__).parent
RECORDED_AT = datetime(2020, 1, 1, tzinfo=UTC)

ENVIRONMENT = {
    "CAUCE_CREDENTIAL_KEYS": "recorded:" + "A" * 43 + "=",
    # Else the failed runs, and all of history, would have expired by the time the test runs.
    "CAUCE_HISTORY_RETENTION_SECONDS": str(100 * 365 * 24 * 3600),
}
GENERATIONS = ("checkpointed", "tail")
"""Each kind of run is started twice: before the last checkpoint, and after it."""

LARGE_INPUT = {"id": 2**64 + 1, "text": "ñ\0" * 400}
PASSWORD = "not-a-real-password"
