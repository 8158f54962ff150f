"""The search logic, free of I/O: data types, ranking, scoring and risk scanning."""
