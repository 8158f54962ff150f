"""Installs, updates, restores and removes skills, agents and MCP servers.

Every change has two steps. `install`, `update` and `restore` make a `Plan`, which changes nothing.
Once a person has approved the plan's digest, `apply` writes it and records it in the `lock` file.
"""

from capscout.install.apply import apply_plan
from capscout.install.errors import InstallError
from capscout.install.install import make_plan, make_plans
from capscout.install.plan import Plan, PlanSet, RestorePlan
from capscout.install.restore import make_restore_plan
from capscout.install.update import make_update_plan

__all__ = [
    "InstallError",
    "Plan",
    "PlanSet",
    "RestorePlan",
    "apply_plan",
    "make_plan",
    "make_plans",
    "make_restore_plan",
    "make_update_plan",
]
