"""Steps and their atomic commit, with jobs and timers. No sockets and no processes."""
