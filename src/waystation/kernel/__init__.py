"""Pure rules with no I/O: topics, manifests, selection, staging, facts and the wire format."""
