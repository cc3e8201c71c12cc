"""What the families of tools share: the paths, the walk and the snapshots of a workspace."""
