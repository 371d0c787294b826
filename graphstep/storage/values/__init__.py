"""Values as trees of parts: exact, and each part stored once. docs/stored-formats.md has the bytes.

`nodes`, `splitting` and `from_stock` need no LangChain, so the app's process can migrate with them.
"""
