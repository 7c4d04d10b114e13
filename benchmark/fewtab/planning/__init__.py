"""From a request to the cells that it asks for, and the runs that are still to make."""
