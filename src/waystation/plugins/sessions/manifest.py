from waystation.contracts.agents import Dismiss, Interrupt, TakeTurn
from waystation.contracts.gate import Conclude, Screen
from waystation.contracts.sessions import TermsChanged
from waystation.plugins.sessions.catalog import Settings
from waystation.sdk import Plugin

plugin = Plugin(
    "sessions",
    uses=[TakeTurn, Interrupt, Dismiss, TermsChanged, Screen, Conclude],
    settings=Settings,
)
