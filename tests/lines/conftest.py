from tests.engine.conftest import db, debug  # noqa: F401
