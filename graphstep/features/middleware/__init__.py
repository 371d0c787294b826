"""Agents and their middleware: reading, changing, checking and reordering a stack."""

SCHEMES = {
    "stack": "graphstep.features.middleware.stacks.loading:load_stack",
    "variant": "graphstep.features.middleware.loading:load_variant",
}
OWN_IDS = {"variant": lambda rest: rest.rpartition("~")[0]}
"""A variant, `variant:<id>~<change>`, knows itself by the id of its base."""
