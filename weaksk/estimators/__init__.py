"""The estimators, which are imported from :mod:`weaksk` itself."""
