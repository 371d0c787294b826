"""In a workshop, the run that the teacher shows."""

from components.room.follow import follow

follow()
