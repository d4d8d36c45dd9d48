"""What a reply says and cost, read through the quirks of the server that sent it."""
