"""Making jobs, sending them off and following them. The client and the CLI are both built on this."""

from council.errors import refuse_windows

refuse_windows()
