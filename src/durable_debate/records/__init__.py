"""Records of debates: assembling, storing, indexing, migrating and deleting them.

Other packages read and write stored records through `store`, which needs no Temporal, and read a
record from its workflow through `from_run`.
"""
