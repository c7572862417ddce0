"""How a member's bag is drawn from the rows."""
