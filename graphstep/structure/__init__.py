"""What a graph looks like before it runs: its topology, diagram, forms and source."""
