"""Whether two sets of effects are the same but for noise. Nothing here touches a service."""
