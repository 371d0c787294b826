"""All that a database or a run file holds, unpacked, to search for what must not be there."""

from graphstep.project.run_files.records import read_records


def in_database(db):
    return b"".join(file.read_bytes() for file in db.parent.glob(f"{db.name}*"))


def in_run_file(content):
    return repr(list(read_records(content))).encode()
