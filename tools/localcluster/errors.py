"""The failure that this package reports to its callers."""


class ClusterError(Exception):
    """Something went wrong, and the message is fit to show without a traceback."""
