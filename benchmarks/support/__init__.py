"""Peers and inputs that the suites use."""
