"""Phenomine's numerical methods: arrays in, frozen results out. Rows are observations, columns features."""
