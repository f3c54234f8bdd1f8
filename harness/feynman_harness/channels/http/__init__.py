"""The two scripted parties: the model provider and the callback receiver."""
