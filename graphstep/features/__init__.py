"""One package for each page of the app. The engine and the worker import none of them."""
