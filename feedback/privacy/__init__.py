"""What a workspace masks, how long it keeps feedback, and cleaning what it holds."""
