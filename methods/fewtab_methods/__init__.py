"""The methods that the papers propose."""
