"""Objectives: what each tells the reduce, and how each is solved on a sample."""
