"""The process boundary: the calls that cross it, its client and its server."""
