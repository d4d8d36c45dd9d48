"""Handing a patch to the user: into their checkout and out again, onto a branch, or into a folder."""
