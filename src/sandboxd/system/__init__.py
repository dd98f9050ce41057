"""D-Bus, systemd, cgroups, namespaces and processes."""
