from feynman_contracts.evaluation.suites.output import *
