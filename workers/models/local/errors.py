from council.errors import CouncilError


class UnusableModel(CouncilError):
    """The name leads to no model that can be served. Trying again would not help."""
