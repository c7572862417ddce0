"""HTTP only: thin routes behind authentication, and the processes that serve them."""
