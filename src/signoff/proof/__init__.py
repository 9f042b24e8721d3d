"""The judge: gathers evidence about a change and gives a verdict."""
