"""What kernel functions are built from: inner products, distances, and the functions that they can fit."""
