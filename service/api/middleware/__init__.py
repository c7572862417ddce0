"""What every request passes through, as bare ASGI."""
