"""The panels of the app. They see the back end only through `Workspace` and `views`."""
