"""The signals that end the program in good order."""

import asyncio
import signal
import sys
from collections.abc import Callable


def on_ending_signal(handler: Callable[[], object]) -> None:
    if sys.platform != "win32":
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as `nohup` sets it
            numbers.append(signal.SIGHUP)
        for number in numbers:
            asyncio.get_running_loop().add_signal_handler(number, handler)
