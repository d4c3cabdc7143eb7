"""The paper's two stages of training, and the episodes that they draw."""
