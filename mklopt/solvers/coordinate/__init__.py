"""Coordinate methods: optimise a few variables at a time, exactly."""
