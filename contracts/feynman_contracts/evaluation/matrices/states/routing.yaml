# M-AI-05 §10.2 and E18: the engine that serves each user when the allow-list names ann and bob.
- {id: allowlist, mode: allowlist, engines: {ann: unified, bob: unified, eve: legacy, an: legacy, anna: legacy}}
