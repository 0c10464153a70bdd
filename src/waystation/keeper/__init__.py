"""One small process per worker, which holds its pipes and outlives any station.

It knows bytes, not protocols. It uses the standard library only, as little of it as it can, and
imports everything at its start, so that it survives the removal of its installation.
"""
