"""Steam tables, units and equipment templates."""
