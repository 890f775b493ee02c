"""Minimising a loss of linear scores: arrays in, one result type out."""
