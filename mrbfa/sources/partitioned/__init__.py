"""Relations that are stored as many files: listing, reading and repartitioning them."""
