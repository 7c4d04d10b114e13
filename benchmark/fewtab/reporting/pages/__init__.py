"""What goes on each page of a report. A page is a list of blocks, which a renderer formats."""
