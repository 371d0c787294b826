"""What `templates/message.html` needs to make a message readable."""
