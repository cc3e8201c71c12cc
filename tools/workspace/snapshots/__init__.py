"""Snapshots of a workspace: `scanner` takes them, and `store` keeps and restores their files."""
