"""Agents that ship with Waystation. Each is a program of its own, run under a keeper."""
