"""The one error that users are meant to see."""


class TaxolakeError(Exception):
    """Bad input or a failed job. The message names the cause and, where there is one, the fix.

    It may be raised inside a Spark task: the job re-raises it on the driver with the same message.
    """
