"""The lab's stacks: composing, saving, running and exporting them. The app may import `api`."""
