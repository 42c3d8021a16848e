"""Jobs as Ray Tune trials. Nothing else imports Ray."""
