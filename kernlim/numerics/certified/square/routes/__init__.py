"""The ways to enclose A⁻¹ and its relatives: one file a route, and the planner that picks one."""
