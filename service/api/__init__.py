"""HTTP only: thin routes with one module for each resource, behind a guard that checks who is asking."""
