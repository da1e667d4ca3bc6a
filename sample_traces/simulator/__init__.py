"""A seeded simulator of sessions and runs.

It is the tests' independent source of expected values, so it imports nothing from the rest of Burnline.
"""

from .bill import Billed, bill_for
from .bulk import BulkTotals, write_bulk
from .plan import Advisor, Fault, Outcome, Phase, SessionPlan, Subagent, Workflow
from .rates import Tokens
from .run_plan import Item, RunPlan
from .runs import ItemTruth, RunTruth, SimulatedRun, simulate_run
from .session import SessionTruth, SimulatedSession, simulate_session
from .spans import simulate_spans
from .transcripts import SimulatedTranscripts, TranscriptPlan, simulate_transcripts
from .wire import json_lines

__all__ = [
    "Advisor",
    "Billed",
    "BulkTotals",
    "Fault",
    "Item",
    "ItemTruth",
    "Outcome",
    "Phase",
    "RunPlan",
    "RunTruth",
    "SessionPlan",
    "SessionTruth",
    "SimulatedRun",
    "SimulatedSession",
    "SimulatedTranscripts",
    "Subagent",
    "Tokens",
    "TranscriptPlan",
    "Workflow",
    "bill_for",
    "json_lines",
    "simulate_run",
    "simulate_session",
    "simulate_spans",
    "simulate_transcripts",
    "write_bulk",
]
