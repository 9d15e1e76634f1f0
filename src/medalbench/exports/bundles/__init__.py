"""A run packed for strangers, and its verification by one."""
