"""Block ciphers: engines that any core can run, and what every engine shares."""
