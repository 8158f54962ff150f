from tests.inspection.world import world  # noqa: F401
