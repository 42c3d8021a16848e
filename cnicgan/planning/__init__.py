"""From what a user wrote to jobs with ids. Torch is imported only inside a part's builder."""
