"""The scanner's built-in rules, with one module for each kind of harm."""

from capscout.core.risk.rule import Row
from capscout.core.risk.tables import access, damage, instructions, orders, running, secrets, supply

_TABLES = (running, secrets, access, damage, instructions, supply, orders)
RULES: tuple[Row, ...] = (*(row for table in _TABLES for row in table.RULES), orders.SUSPICIOUS)
PATTERN_ROWS = tuple(row for row in RULES if row.pattern)
ROW_BY_ID: dict[str, Row] = {row.id: row for row in reversed(RULES)}
