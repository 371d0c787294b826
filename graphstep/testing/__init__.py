"""Test helpers: replay a saved run against today's code, or run one node by itself."""

from graphstep.testing.projects import project_near
from graphstep.testing.runs import ask_afresh, replay
from graphstep.testing.steps import Built, StepResult, run_step

__all__ = ["Built", "StepResult", "ask_afresh", "project_near", "replay", "run_step"]
