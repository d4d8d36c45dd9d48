"""council as tools for another agent."""
