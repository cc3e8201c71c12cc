"""Conversations and their branches, in memory and on disk."""
