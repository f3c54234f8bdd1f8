from feynman_contracts.evaluation.suites.gateway import *
