"""scikit-learn estimators that learn from weak labels."""
