"""The ways in for people and agents. Each reaches a station only through the client."""
