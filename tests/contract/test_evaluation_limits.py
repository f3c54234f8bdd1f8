from feynman_contracts.evaluation.suites.limits import *
