"""Refuse a fit for which too little memory is free."""

from regbayes.errors import RegBayesError
from regbayes.runtime.memory import available_memory

_MARGIN = 1.15  # for the error of an estimate
_REMEDY = (
    "Stream the corpus (--stream, or Batches in Python), or use fewer topics or a higher minimum "
    "count."
)


class NotEnoughMemory(RegBayesError):
    """A fit that was refused before it began."""

    @property
    def figures(self) -> str:
        """The message without its remedy, for a caller that knows a better one."""
        return str(self).removesuffix(f" {_REMEDY}")


class TooLargeToHold(Exception):
    """A fit that is to be streamed on any machine, because of its size."""


def check_room(needed: float) -> None:
    """Refuse work that needs this many more bytes, unless they are free."""
    if _MARGIN * needed > (free := available_memory()):
        raise NotEnoughMemory(
            f"This fit may need another {_MARGIN * needed / 1e9:,.2f} GB of memory, and "
            f"{free / 1e9:,.2f} GB are free. {_REMEDY}"
        )
