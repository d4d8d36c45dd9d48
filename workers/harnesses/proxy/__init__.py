"""One leg's metering proxy: the only way from an outside agent to a model."""
