"""Our tables, as numbered migrations. The format version is how many have been applied.

Each backend fills in its own name for the types in braces.
"""

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE graphstep_runs (
            id TEXT PRIMARY KEY,
            project TEXT NOT NULL,
            graph TEXT NOT NULL,
            title TEXT NOT NULL,
            status TEXT NOT NULL,
            steps INTEGER NOT NULL,
            created {time} NOT NULL,
            updated {time} NOT NULL,
            parent TEXT,
            parent_seq INTEGER,
            breakpoints TEXT NOT NULL DEFAULT '[]',
            deleted INTEGER NOT NULL DEFAULT 0
        )""",
        "CREATE INDEX graphstep_runs_by_project ON graphstep_runs (project, updated)",
        "CREATE INDEX graphstep_runs_by_parent ON graphstep_runs (parent)",
        """CREATE TABLE graphstep_events (
            run_id TEXT NOT NULL,
            seq INTEGER NOT NULL,
            kind TEXT NOT NULL,
            data TEXT NOT NULL,
            type TEXT,
            value {bytes},
            PRIMARY KEY (run_id, seq)
        )""",
        """CREATE TABLE graphstep_texts (
            run_id TEXT NOT NULL,
            digest TEXT NOT NULL,
            text TEXT NOT NULL,
            PRIMARY KEY (run_id, digest)
        )""",
        """CREATE TABLE graphstep_documents (
            kind TEXT NOT NULL,
            name TEXT NOT NULL,
            text TEXT NOT NULL,
            updated {time} NOT NULL,
            PRIMARY KEY (kind, name)
        )""",
        """CREATE TABLE graphstep_store (
            id {serial},
            owner TEXT NOT NULL,
            data TEXT NOT NULL,
            type TEXT NOT NULL,
            value {bytes} NOT NULL
        )""",
        "CREATE INDEX graphstep_store_by_owner ON graphstep_store (owner, id)",
    ),
    (
        """CREATE TABLE graphstep_parts (
            run_id TEXT NOT NULL,
            digest {bytes} NOT NULL,
            seq INTEGER NOT NULL,
            data {bytes} NOT NULL,
            PRIMARY KEY (run_id, digest)
        )""",
        """CREATE TABLE graphstep_checkpoints (
            run_id TEXT NOT NULL,
            ns TEXT NOT NULL,
            id TEXT NOT NULL,
            parent TEXT,
            seq INTEGER NOT NULL,
            node {bytes} NOT NULL,
            PRIMARY KEY (run_id, ns, id)
        ) {by_key}""",
        """CREATE TABLE graphstep_writes (
            run_id TEXT NOT NULL,
            checkpoint TEXT NOT NULL,
            task TEXT NOT NULL,
            idx INTEGER NOT NULL,
            path TEXT NOT NULL,
            channel TEXT NOT NULL,
            seq INTEGER NOT NULL,
            node {bytes} NOT NULL,
            PRIMARY KEY (run_id, checkpoint, task, idx)
        ) {by_key}""",
        # The event as of which LangGraph's own tables hold the run. `migration.py` takes -1 away.
        "ALTER TABLE graphstep_runs ADD COLUMN stock_seq INTEGER NOT NULL DEFAULT 0",
        "UPDATE graphstep_runs SET stock_seq = -1",
        "CREATE INDEX graphstep_runs_to_migrate ON graphstep_runs (id) WHERE stock_seq = -1",
        "CREATE INDEX graphstep_runs_to_purge ON graphstep_runs (id) WHERE deleted <> 0",
        "ALTER TABLE graphstep_runs ADD COLUMN origin TEXT NOT NULL DEFAULT ''",
        # A digest of the thread and the checkpoint at which a watched program has left the run.
        "ALTER TABLE graphstep_runs ADD COLUMN position TEXT NOT NULL DEFAULT ''",
        "CREATE INDEX graphstep_runs_by_position ON graphstep_runs (position)",
        "CREATE INDEX graphstep_runs_by_use ON graphstep_runs (updated)",
    ),
)
