"""Give one task to several LLM agents; get back one judged answer or one tested patch."""
