"""The HTTP API, the page and the MCP server: front ends, like the command line."""
