"""Sessions: a queue of prompts for one agent in one folder, and the record of what came of them."""

from waystation.plugins.sessions import prompts, queries, retention, runs
from waystation.plugins.sessions.manifest import plugin

__all__ = ["plugin", "prompts", "queries", "retention", "runs"]
