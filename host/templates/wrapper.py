"""`dispono policy build` wraps a guest in this.

Without it, an exception, the clock, `print` and a late import would each end the guest
in a trap that names no cause.
"""

import datetime
import importlib
import sys
import time
from collections.abc import Callable
from typing import NoReturn

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import decider

is_deciding = False


def no_clock(*arguments: object, **options: object) -> NoReturn:
    raise RuntimeError("a policy has no clock: use `now`")


def guarded(read: Callable[[], float]) -> Callable[[], float]:
    """Some of the standard library reads the time when it is imported."""
    return lambda: no_clock() if is_deciding else read()


class LikeDatetime(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, cls.__mro__[1])


# A built-in class cannot be changed, so the guest gets a subclass under its name.
class Datetime(datetime.datetime, metaclass=LikeDatetime):
    now = utcnow = today = staticmethod(no_clock)


vars(datetime)["datetime"] = Datetime
for name in ("time", "monotonic", "perf_counter"):
    for function in (name, f"{name}_ns"):
        setattr(time, function, guarded(getattr(time, function)))

# Only now, so that the guest cannot keep the plain clock under another name.
Guest = importlib.import_module("policy").Decider


class Unavailable:
    """Stands in for the output, and for the files that an import would read."""

    def write(self, text: str) -> NoReturn:
        raise RuntimeError("a policy has no output: take out `print`")

    def find_spec(self, name: str, *rest: object) -> NoReturn:
        raise ImportError(f"import `{name}` at the top of the file")


def is_a_ruling(ruling: object) -> bool:
    match ruling:
        case decider.Ruling(str(), verdict, str() | None):
            match verdict:
                case decider.Verdict_Dispose() | decider.Verdict_Retain():
                    return True
                case decider.Verdict_Hold(str()) | decider.Verdict_RequireApproval(
                    str()
                ):
                    return True
    return False


class Decider(exports.Decider):
    def decide(self, subject: decider.Facts, now: int) -> list[decider.Ruling]:
        global is_deciding
        is_deciding = True
        sys.stdout = sys.stderr = Unavailable()
        sys.meta_path = [Unavailable()]
        try:
            rulings = Guest().decide(subject, now)
            if not isinstance(rulings, list) or not all(map(is_a_ruling, rulings)):
                raise TypeError(
                    "its answer is malformed: it must be a list of `Ruling`"
                )
            return rulings
        except Err as refusal:
            raise Err(str(refusal.value)) from None
        except BaseException as cause:
            # This keeps the record, and is logged.
            raise Err(f"{type(cause).__name__}: {cause}") from cause
