"""A Cargo package as a target: built into a static library, which is linked like C objects."""
