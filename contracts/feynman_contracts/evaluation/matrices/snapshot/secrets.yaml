# E19: what is planted, and then searched for.
- {id: jwt, clause: EV-SECRET-1, secret: jwt}
- {id: refused jwt, clause: EV-SECRET-1, secret: refused_jwt}
- {id: cookie, clause: EV-SECRET-1, secret: cookie}
- {id: model key, clause: EV-SECRET-1, secret: model_key}
- {id: database password, clause: EV-SECRET-1, secret: database_password}
- {id: jwt signing key, clause: EV-SECRET-2, secret: jwt_secret}
