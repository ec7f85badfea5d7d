from mklopt.solvers.contract import Method

METHODS: tuple[Method, ...] = ()
