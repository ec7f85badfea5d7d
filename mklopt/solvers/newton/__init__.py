"""Newton methods: minimise a second-order model."""
