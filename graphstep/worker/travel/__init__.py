"""The calls for going back in a run: editing, forking, searching and comparing."""
