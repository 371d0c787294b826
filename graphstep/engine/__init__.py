"""The stepping engine: `Debugger`, `Run` and the gate that holds tasks."""
