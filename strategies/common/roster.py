from council.errors import CouncilError
from council.strategy import Seats


def need(seats: Seats, least: int, who: str, most: int | None = None) -> None:
    """Refuse a roster that a strategy cannot work with, or would partly ignore."""
    count = len(seats.members)
    if count < least or (most is not None and count > most):
        raise CouncilError(f"This strategy takes {who}, and the roster has {count}. Change -m or --team.")
