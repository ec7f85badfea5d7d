"""First-order methods: gradients, projections and splitting."""
