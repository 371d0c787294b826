"""Another program's checkpoint database: search its threads, read one, and copy it in."""

from components.screen.mount import Page
from components.threads.actions import perform
from components.threads.scene import scene
from components.threads.state import ThreadsScreen

Page("threads", perform, scene).show(ThreadsScreen, "Opening the threads…")
