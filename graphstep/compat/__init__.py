"""Every private or version-dependent name of LangGraph and LangChain that graphstep touches."""
