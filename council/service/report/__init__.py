"""A job as a document: `contents` says what is in it, and `html` and `markdown` each write that down."""
