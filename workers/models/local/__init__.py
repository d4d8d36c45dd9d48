"""Models that need no key: fetched, converted if need be, and served by llama.cpp."""
