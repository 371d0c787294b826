"""Every private name of LangGraph or LangChain that graphstep touches."""
