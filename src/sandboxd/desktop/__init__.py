"""The programs a desktop is made of."""
