"""What a strategy is written against."""

from council.records.job import Outcome, Plan
from council.strategy.context import Context
from council.strategy.definition import Params, Seat, Seats, Strategy, strategy

__all__ = ["Context", "Outcome", "Params", "Plan", "Seat", "Seats", "Strategy", "strategy"]
