"""Any table as columns. Libraries parse; this package finds a table's layout and its columns' roles."""
