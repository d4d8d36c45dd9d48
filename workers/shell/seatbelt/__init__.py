"""The sandbox on macOS. It has never been run there, so it is used only if a probe shows that it confines."""
