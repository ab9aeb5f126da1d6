"""PaddlePaddle v1's modules for configs and data providers, written anew for Stoker's trainer."""
