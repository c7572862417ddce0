"""Work that outlasts a request: a durable queue, a dispatcher that drains it, and supervised child processes."""
