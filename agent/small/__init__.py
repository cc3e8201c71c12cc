"""The help for small models. `kit.py` lists it, and only `defaults.py` imports that.

Each part was kept because tasks are lost without it: see docs/small-models.md.
"""
