"""Interior-point methods: follow the central path."""
