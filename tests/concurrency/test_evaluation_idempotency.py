from feynman_contracts.evaluation.suites.idempotency import *
