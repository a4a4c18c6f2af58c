"""`method: approximate`: factors that may cover zeros and that ignore unknown cells."""
