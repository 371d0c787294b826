"""Another program's checkpoint database: search its threads, read one, and copy it in."""

from components.threads.mount import threads

threads()
