"""Reaching a station: the connection that every face uses, and the typed client on top of it."""
