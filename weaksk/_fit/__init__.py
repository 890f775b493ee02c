"""The jobs that all fits share: the sample, folds, the posterior, EM and targets."""
