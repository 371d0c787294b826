"""The middleware lab: compose an agent, run it, and find the orders that matter."""

from components.lab.mount import middleware_lab

middleware_lab()
