"""Records of debates: assembling, storing, indexing, migrating and deleting them."""
