"""Grids and searches as Optuna studies. Nothing else imports Optuna."""

import optuna

optuna.logging.set_verbosity(optuna.logging.WARNING)
