"""The cases of each scheme. None depends on how the library computes its answers."""
