"""The signals on which both processes leave, once the motion has stopped."""

import signal

EXIT_SIGNALS = [signal.SIGTERM, signal.SIGINT]
if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
    EXIT_SIGNALS.append(signal.SIGHUP)
