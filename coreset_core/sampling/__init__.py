"""From many weighted rows to few: the bicriteria step, the reduce and the leaf's thinning."""
