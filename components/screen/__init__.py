"""What every screen is built from: its state, its events, its link to the browser, its mount."""
