"""Active-set methods: guess which constraints hold with equality, solve for that guess, and test the multipliers."""
