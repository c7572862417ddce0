"""Tune a method's parameters. The API imports `specification` and `scope`, and a training job calls `tuning.tune`."""
