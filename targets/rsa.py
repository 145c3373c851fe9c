"""RSA as a feature: `rsa-2048` and `rsa-verify-2048`."""

from collections.abc import Sequence

from limbsmith.targets.offering import Offering

EXAMPLES: tuple[str, ...] = ()


def rsa_offerings(names: Sequence[str]) -> tuple[list[Offering], list[str]]:
    """What these features name of RSA, and the rest of them."""
    return [], list(names)
