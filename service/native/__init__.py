"""What compiled code needs, whatever it computes: the compiler's settings, vector registers, sorting and threads."""
