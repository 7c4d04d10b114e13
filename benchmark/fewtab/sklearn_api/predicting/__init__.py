"""The work of `fewtab predict`: from a partly labelled file to a file of predictions."""
