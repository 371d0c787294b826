"""The SQLite file: stock checkpoints, and our journal beside them."""
