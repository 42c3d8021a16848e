"""What belongs to this one paper: its tables, figures, numbers and claims."""
