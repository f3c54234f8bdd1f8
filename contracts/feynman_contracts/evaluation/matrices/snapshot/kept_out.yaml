# M-AI-05 §3.2 and §3.3: what no snapshot holds.
- {id: system prompt, text: $system_prompt}
- {id: provider address, text: $model_url}
- {id: model key, text: $model_key}
- {id: jwt, text: $jwt}
- {id: cookie, text: $cookie}
- {id: database url, text: $database_name}
# Only a target that uses Redis has such a URL to leak.
- {id: redis url, text: 'redis://'}
- {id: user profile, text: $profile}
- {id: rest of the knowledge base, text: $other_item}
- {id: full text of a reference, text: $reference_text}
