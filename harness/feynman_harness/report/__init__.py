"""One result model, the verdict, and thin renderers."""
