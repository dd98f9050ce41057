"""The system instance: a front on the system bus that has each user's own daemon do the work."""
