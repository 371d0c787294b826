"""The calls for source lines, frames and the console."""
