"""The automatic classifier: a choice among the public estimators."""
