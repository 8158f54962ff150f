"""The scanner's tables, one module for each kind of harm."""

from capscout.core.risk.tables import access, damage, instructions, running, secrets, supply
from capscout.core.risk.tables.row import Row

RULES: tuple[Row, ...] = tuple(
    row for table in (running, secrets, access, damage, instructions, supply) for row in table.RULES
)
PATTERN_ROWS = tuple(row for row in RULES if row.pattern)
ROW_BY_ID: dict[str, Row] = {row.id: row for row in reversed(RULES)}
