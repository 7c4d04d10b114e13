"""What a method's author sees: the contract, tables, target scaling and weights."""
