"""The processes that make up a sandbox, and the fork server that starts them."""
