name: builtin
title: Built-in clauses
blind_spots:
  - The model and the callback receiver are scripted, so the quality of real answers is not judged.
  - State outside PostgreSQL (files, caches, other services) is seen only through the service's answers.
