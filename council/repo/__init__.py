"""The user's repository: finding it, snapshotting it, and applying a patch to it."""
