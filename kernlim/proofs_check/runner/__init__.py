"""What a claim is, and how claims are run and given their verdicts."""
