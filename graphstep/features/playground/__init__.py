"""The playground: variants of one model call's request, sent without running the graph."""
