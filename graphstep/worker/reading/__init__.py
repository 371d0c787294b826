"""The worker's service for values that a screen shows only in part."""
