"""From candidates to a winner: the ballot, the verdict, and what is made of them."""
