"""The evaluation pack: M-AI-05, the contract of the Feynman migration, checked from outside."""
