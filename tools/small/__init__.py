"""The help for small models that knows of files. `agent/small/` has the rest."""
