"""Files to hand over: reports, and other tools' formats."""
