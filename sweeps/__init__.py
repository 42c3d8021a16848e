"""Many runs: sweep files become Optuna studies, whose trials run on Ray Tune."""
