"""What can be established of a patch by running things, before anyone is asked for an opinion."""
