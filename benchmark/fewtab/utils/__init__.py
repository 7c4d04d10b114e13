"""Small tools that every layer uses: errors, hashes, atomic writes and the cache."""
