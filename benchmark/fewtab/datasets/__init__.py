"""Where tables come from: the catalogue, local files, downloads and bundled tables."""
