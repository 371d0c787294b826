"""The room's side of a workshop: the screen to project, and following the teacher."""
