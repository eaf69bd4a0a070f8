# Tests against other programs' implementations.
