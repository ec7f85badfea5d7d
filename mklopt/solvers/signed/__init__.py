"""What the solvers of `LanckrietSDP` share."""
