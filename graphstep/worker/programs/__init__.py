"""Users' own programs as workers, and their runs once they have ended.

In the app, `attached` takes their connections and `routing` sends each call to whoever has its
run. In a program, `link` keeps the connection and `program_host` answers. `meeting` is how the
two find and recognise each other.
"""
