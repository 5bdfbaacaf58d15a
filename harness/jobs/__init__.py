"""Jobs: what they are, where their results are kept, and how one is done. Nothing here knows of Ray or MLflow."""
