"""The one view of a job. `job` says what is in it; `terminal`, `markdown` and `html` write that out."""
