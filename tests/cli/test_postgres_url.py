"""`--db` with a URL, from the command line to the worker."""

from bench.postgres import PASSWORD, new_database, postgres
from graphstep.project.project import gallery
from graphstep.worker.client import connect
from tests.cli.support import GRAPHSTEP, document, free_port, serving
from tests.projects.support import until


def test_runs_are_kept_in_postgres_and_its_password_is_not_printed(tmp_path):
    with postgres() as server:
        url, port = new_database(server), free_port()
        run_id = document("run", "sequence", "--db", url)["run"]
        with connect(gallery(), url) as workspace:
            assert workspace.run(run_id).card.status == "finished"
        with serving([*GRAPHSTEP, "--db", url, "--port", port, "--no-browser"], port, tmp_path):
            until(lambda: "Runs are kept in postgresql://" in (tmp_path / "log").read_text())
    assert PASSWORD not in (tmp_path / "log").read_text()
