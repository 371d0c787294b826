"""Small parts that every layer shares. None of them imports LangChain."""
