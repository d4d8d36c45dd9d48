"""The steps of `compete`, from the first patches to a refined winner."""
